#include "user/process/demangle.h"

#define HAVE_DECL_BASENAME 1
#include <demangle.h>
#include <setjmp.h>
#undef ARRAY_SIZE

#include "analysis/support/text.h"

/* A short symbol can stand for a name of any length, and the library has no way to be stopped. */
#define MOST_CHARACTERS 65536

struct output {
	char *text;
	size_t length, seen;
	bool has_templates;
	unsigned depth; /* within their arguments */
	jmp_buf full;
};

static bool ends_with(const struct output *output, const char *end)
{
	return output->length >= strlen(end) &&
	       strcmp(output->text + output->length - strlen(end), end) == 0;
}

/* In PyTorch a template's arguments run to thousands of characters, and hide the name after them.
 */
static bool is_left_out(struct output *output, char character)
{
	if (!output->has_templates)
		return false;
	if (character == '<' && !ends_with(output, "operator") && !ends_with(output, "operator<"))
		return output->depth++;
	return character == '>' && output->depth ? --output->depth : output->depth;
}

static void append(const char *part, size_t size, void *context)
{
	struct output *output = context;

	for (size_t i = 0; i < size; i++) {
		if (output->length == DEMANGLED_SIZE - 1 || output->seen++ == MOST_CHARACTERS)
			longjmp(output->full, 1);
		if (is_left_out(output, part[i]))
			continue;
		output->text[output->length++] = part[i];
		output->text[output->length] = '\0';
	}
}

static bool run(const char *symbol, bool is_rust, char *out)
{
	struct output output = { .text = out, .has_templates = !is_rust };

	*out = '\0';
	if (setjmp(output.full) == 0)
		return (is_rust ? rust_demangle_callback : cplus_demangle_v3_callback)(
			       symbol, DMGL_NO_OPTS, append, &output) &&
		       *out;
	text_trim_partial(out);
	return true;
}

const char *demangle(const char *symbol, char out[DEMANGLED_SIZE])
{
	/* Rust's older symbols are also those of C++, with a hash at the end. */
	return symbol[0] == '_' && (run(symbol, true, out) || run(symbol, false, out)) ? out
										       : symbol;
}
