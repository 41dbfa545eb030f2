/* Each kind of value on the command line is within its range, or is refused by its option's name.
 */
#include <setjmp.h>

#include "tests/fuzz/fuzz.h"
#include "user/arguments/values.h"
#include "user/cli/messages.h"

#define OPTION "--option"

enum kind {
	KIND_INTEGER,
	KIND_PERCENT,
	KIND_FACTOR,
	KIND_DURATION,
	KIND_SIZE,
	KIND_RANGE,
	KINDS
};

static jmp_buf refusal;
static bool is_parsing;

_Noreturn void __real_exit(int status);

_Noreturn void __wrap_exit(int status)
{
	if (!is_parsing)
		__real_exit(status);
	REQUIRE(status == EXIT_USAGE);
	longjmp(refusal, 1);
}

static bool parses_in_range(enum kind kind, const char *text)
{
	int64_t first, last;

	switch (kind) {
	case KIND_INTEGER:
		return (uint64_t)option_integer(OPTION, text, 0, 100) <= 100;
	case KIND_PERCENT:
		return option_percent(OPTION, text, 0.01) <= 1;
	case KIND_FACTOR:
		return option_factor(OPTION, text) > 1;
	case KIND_DURATION:
		return option_duration(OPTION, text, NS_PER_S) <= INT64_MAX;
	case KIND_SIZE:
		return option_size(OPTION, text) - 1 < INT64_MAX;
	default:
		option_range(OPTION, text, &first, &last);
		return first >= 0 && first <= last;
	}
}

static void check(enum kind kind, const char *text)
{
	static char message[256];

	message[0] = '\0';
	failures_to(message, sizeof(message));
	is_parsing = true;
	if (setjmp(refusal))
		REQUIRE(strstr(message, OPTION));
	else
		REQUIRE(parses_in_range(kind, text));
	is_parsing = false;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = fuzz_text(data, size);

	for (enum kind kind = 0; kind < KINDS; kind++)
		check(kind, text);
	free(text);
	return 0;
}
