#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "analysis/device/align.h"
#include "hal/abi/flops.h"
#include "user/record/queue_sampler.h"

#define DIMS(...) .dims = { __VA_ARGS__ }, .rank = sizeof((int[]){ __VA_ARGS__ }) / sizeof(int)
#define IN(...)                                                                                    \
	{                                                                                          \
		DIMS(__VA_ARGS__), .format = FORMAT_ND                                             \
	}
#define OUT(...)                                                                                   \
	{                                                                                          \
		DIMS(__VA_ARGS__), .format = FORMAT_ND, .is_output = true                          \
	}
#define FLOPS(type, ...)                                                                           \
	kernel_flops(type, (struct tensors){ (struct tensor[]){ __VA_ARGS__ },                     \
					     sizeof((struct tensor[]){ __VA_ARGS__ }) /            \
						     sizeof(struct tensor) })

static void test_flops_need_no_attributes(void **state)
{
	(void)state;
	assert_int_equal(llround(FLOPS("MatMulV3", IN(3, 5), IN(7, 5), IN(7), OUT(3, 7))),
			 2 * 3 * 5 * 7);
	assert_int_equal(llround(FLOPS("BatchMatMulV2", IN(1, 3, 5), IN(4, 5, 7), OUT(4, 3, 7))),
			 4 * 2 * 3 * 5 * 7);
	assert_int_equal(llround(FLOPS("GroupedMatmul", IN(30, 5), IN(4, 5, 7), OUT(30, 7))),
			 2 * 30 * 5 * 7);
	/* In two groups, with a stride of 2. */
	assert_int_equal(
		llround(FLOPS("Conv2D", IN(2, 8, 10, 10), IN(6, 4, 3, 3), OUT(2, 6, 4, 4))),
		2 * 2 * 6 * 4 * 4 * 4 * 3 * 3);
	assert_true(isnan(FLOPS("Add", IN(3, 5), IN(3, 5), OUT(3, 5))));
	assert_true(isnan(FLOPS("MatMulV2", IN(3, 5), OUT(3, 7))));
}

static void test_the_driver_knows_a_chip_better_than_its_name(void **state)
{
	struct device_identity named = { .name = "Ascend910B3" }, binned = named, newer = named;

	(void)state;
	binned.cube_cores = 10;
	strcpy(newer.name, "Ascend950PR");
	assert_int_equal(llround(chip_rate(&named).peak_flops / 1e12), 295);
	assert_int_equal(chip_rate(&named).vector_cores, 40);
	assert_int_equal(llround(chip_rate(&binned).peak_flops / 1e12), 147);
	assert_true(isnan(chip_rate(&newer).peak_flops));
}

/* Each character is a token. A place is shown as a digit, and none as a dash. */
static void check_places(const char *model, const char *tokens, int start, const char *expected)
{
	size_t length = strlen(model);
	struct reference reference = { .is_cyclic = true,
				       .period = reference_period(length, 1),
				       .step_length = length };
	token_list seen = { 0 };
	uint32_t places[32];
	char shown[32] = "";

	for (const char *at = model; *at; at++)
		assert_int_equal(VEC_PUSH(reference.tokens, (uint8_t)*at), 0);
	for (const char *at = tokens; *at; at++)
		assert_int_equal(VEC_PUSH(seen, (uint8_t)*at), 0);
	if (start >= 0)
		assert_int_equal(VEC_PUSH(reference.starts, start), 0);
	assert_int_equal(align(&reference, &seen, places), 0);
	for (size_t i = 0; i < seen.count; i++)
		shown[i] = "-0123456789"[places[i]];
	assert_string_equal(shown, expected);
	VEC_FREE(reference.tokens);
	VEC_FREE(reference.starts);
	VEC_FREE(seen);
}

static void test_a_task_finds_its_layer_or_none(void **state)
{
	(void)state;
	check_places("eabababo", "aboeabababoeab", -1, "56701234567012");
	check_places("eabababo", "eabababoxeabababo", -1, "01234567-01234567");
	check_places("ababab", "abababababab", -1, "------------");
	check_places("ababab", "abababababab", 2, "450123450123");
}

static void test_cheap_reads_and_a_spare_core_quicken_the_samples(void **state)
{
	double usual_ns = queue_sampler_rest_ns(NS_PER_MS, 5e3, false, false);

	(void)state;
	assert_true(queue_sampler_rest_ns(NS_PER_MS, 5e3, false, true) < usual_ns / 2);
	assert_true(queue_sampler_rest_ns(NS_PER_MS, 5e5, false, true) >= usual_ns / 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_flops_need_no_attributes),
		cmocka_unit_test(test_the_driver_knows_a_chip_better_than_its_name),
		cmocka_unit_test(test_a_task_finds_its_layer_or_none),
		cmocka_unit_test(test_cheap_reads_and_a_spare_core_quicken_the_samples),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
