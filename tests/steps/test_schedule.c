#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>

#include <cmocka.h>

#include "user/record/step_filter.h"

#define STEPS 400

/* Lays the steps out one after another as the vendor's manual describes them, with no modulo. */
static size_t lay_out(const struct schedule *schedule, enum step_action *actions)
{
	size_t count = 0;

	for (uint32_t i = 0; i < schedule->skip_first; i++)
		actions[count++] = STEP_SKIP;
	for (uint32_t cycle = 0; count < STEPS && (!schedule->repeat || cycle < schedule->repeat);
	     cycle++) {
		for (uint32_t i = 0; (cycle || !schedule->skip_first_wait) && i < schedule->wait;
		     i++)
			actions[count++] = STEP_SKIP;
		for (uint32_t i = 0; i < schedule->warmup; i++)
			actions[count++] = STEP_WARM_UP;
		for (uint32_t i = 1; i <= schedule->active; i++)
			actions[count++] = i == schedule->active ? STEP_KEEP_AND_SAVE : STEP_KEEP;
	}
	return count;
}

static void test_any_schedule_follows_the_vendors_rule(void **state)
{
	unsigned seed = 1;

	(void)state;
	for (int round = 0; round < 20000; round++) {
		struct step_filter_options options = {
			.schedule = { rand_r(&seed) % 9, rand_r(&seed) % 7, rand_r(&seed) % 5,
				      1 + rand_r(&seed) % 6, rand_r(&seed) % 5, rand_r(&seed) % 2 }
		};
		const struct schedule *schedule = &options.schedule;
		enum step_action expected[2 * STEPS];
		size_t count = lay_out(schedule, expected), cycles = 0;

		for (size_t step = 0; step < STEPS; step++) {
			int64_t first, last;

			if (schedule_action(schedule, step) !=
				    (step < count ? expected[step] : STEP_SKIP) ||
			    schedule_is_over(schedule, step) != (step >= count))
				fail_msg("round %d, step %zu", round, step);
			if (step >= count || expected[step] != STEP_KEEP_AND_SAVE)
				continue;
			step_filter_cycle_steps(&options, cycles++, &first, &last);
			assert_int_equal(last, step);
			assert_int_equal(first, step + 1 - schedule->active);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(
		test_any_schedule_follows_the_vendors_rule) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
