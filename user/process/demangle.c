#include "user/process/demangle.h"

#define HAVE_DECL_BASENAME 1
#include <demangle.h>
#include <setjmp.h>
#undef ARRAY_SIZE

#include "analysis/support/text.h"

struct output {
	char *text;
	size_t length;
	jmp_buf full;
};

/* A short symbol can stand for a name of any length, and the library has no way to be stopped. */
static void append(const char *part, size_t size, void *context)
{
	struct output *output = context;
	size_t taken = MIN(size, DEMANGLED_SIZE - 1 - output->length);

	memcpy(output->text + output->length, part, taken);
	output->length += taken;
	output->text[output->length] = '\0';
	if (taken < size)
		longjmp(output->full, 1);
}

static bool run(int (*demangler)(const char *, int, demangle_callbackref, void *),
		const char *symbol, char *out) // NOLINT(*-non-const-parameter): append() writes it
{
	struct output output = { .text = out };

	if (setjmp(output.full) == 0)
		return demangler(symbol, DMGL_NO_OPTS, append, &output) && output.length;
	text_trim_partial(out);
	return true;
}

const char *demangle(const char *symbol, char out[DEMANGLED_SIZE])
{
	/* Rust's older symbols are also those of C++, with a hash at the end. */
	return symbol[0] == '_' && (run(rust_demangle_callback, symbol, out) ||
				    run(cplus_demangle_v3_callback, symbol, out))
		       ? out
		       : symbol;
}
