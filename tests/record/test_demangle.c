#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

#include "analysis/support/base.h"
#include "user/process/demangle.h"

static void test_symbols(void **state)
{
	static const char *const cases[][2] = {
		{ "_ZN2at6native3addERKNS_6TensorES3_", "at::native::add" },
		{ "_ZN10tokenizers9tokenizer6encode17h0123456789abcdefE",
		  "tokenizers::tokenizer::encode" },
		{ "_RNvNtCs1234_7mycrate3foo3bar", "mycrate::foo::bar" },
		{ "_ZNSt6vectorISt4pairIiiESaIS1_EE5clearEv", "std::vector<>::clear" },
		{ "_ZNSolsEi", "std::ostream::operator<<" },
		{ "_PyEval_EvalFrameDefault", "_PyEval_EvalFrameDefault" },
		{ "_ZN2at", "_ZN2at" },
		{ "i", "i" },
		{ "", "" },
	};
	char out[DEMANGLED_SIZE];

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_string_equal(demangle(cases[i][0], out), cases[i][1]);
}

/* Each argument is a pair of the one before, so the whole name has over 2^30 characters. */
static void test_a_name_without_end_is_cut(void **state)
{
	char symbol[1024] = "_Z1fI1pIiiE", out[DEMANGLED_SIZE];
	size_t length = strlen(symbol);

	(void)state;
	for (const char *last = "123456789ABCDEFGHIJKLMNOPQRSTU"; *last; last++)
		length += snprintf(symbol + length, sizeof(symbol) - length, "S0_IS%c_S%c_E", *last,
				   *last);
	snprintf(symbol + length, sizeof(symbol) - length, "Evv");
	assert_string_equal(demangle(symbol, out), "f<");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_symbols),
		cmocka_unit_test(test_a_name_without_end_is_cut),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
