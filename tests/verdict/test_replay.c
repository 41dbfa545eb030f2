/* Made-up steps whose length without a cause can be worked out by hand. Times are in any unit. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "analysis/causes/cause.h"
#include "analysis/verdict/replay.h"

#define LAYERS 10
#define READ_BACK 1
#define END_OF_STEP 2

/* Plays the job for real, to learn what a recording would show. */
static struct replay replay;
static double now, queued, done;

static void pass(double time, struct replay_item item)
{
	double worked = MIN(time, queued);

	item.finds_idle = queued < time || !queued;
	item.host_ns = (float)(item.waits ? 0 : time);
	item.done_ns = done += worked;
	queued -= worked;
	now += time;
	assert_int_equal(VEC_PUSH(replay.items, item), 0);
}

static void launch(double host, double device)
{
	pass(host, (struct replay_item){ .cause = CAUSE_HOST_CODE, .sends = true });
	queued += device;
}

static void sync_at(uint32_t line)
{
	pass(queued, (struct replay_item){ .cause = CAUSE_SYNC, .line = line, .waits = true });
}

static void check(enum cause cause, uint32_t line, double whole, double without)
{
	assert_int_equal(replay_prepare(&replay), 0);
	assert_float_equal(now, whole, 0.01);
	assert_float_equal(replay_run(&replay, REPLAY_ALL, 0), whole, 0.01);
	assert_float_equal(replay_run(&replay, cause, line), without, 0.01);
	replay_free(&replay);
	now = queued = done = 0;
}

static void test_a_stall_that_queued_work_half_hides(void **state)
{
	(void)state;
	for (int i = 0; i < 2 * LAYERS; i++) {
		if (i == LAYERS)
			pass(40, (struct replay_item){ .cause = CAUSE_SLEEP });
		launch(1, 3);
	}
	sync_at(END_OF_STEP);
	check(CAUSE_SLEEP, 0, 81, 61);
}

static void test_without_its_syncs_the_host_works_beside_the_device(void **state)
{
	(void)state;
	for (int i = 0; i < LAYERS; i++) {
		launch(2, 3);
		sync_at(READ_BACK);
	}
	sync_at(END_OF_STEP);
	check(CAUSE_SYNC, READ_BACK, 50, 32);
}

static void test_host_code_gains_only_until_the_device_is_the_limit(void **state)
{
	(void)state;
	for (int i = 0; i < LAYERS; i++) {
		pass(5, (struct replay_item){ .cause = CAUSE_HOST_CODE, .line = 3 });
		launch(1, 4);
	}
	sync_at(END_OF_STEP);
	check(CAUSE_HOST_CODE, 3, 64, 41);
}

static void test_a_hidden_stall_gains_nothing(void **state)
{
	(void)state;
	launch(1, 50);
	pass(20, (struct replay_item){ .cause = CAUSE_GC });
	launch(1, 50);
	sync_at(END_OF_STEP);
	check(CAUSE_GC, 0, 101, 101);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_stall_that_queued_work_half_hides),
		cmocka_unit_test(test_without_its_syncs_the_host_works_beside_the_device),
		cmocka_unit_test(test_host_code_gains_only_until_the_device_is_the_limit),
		cmocka_unit_test(test_a_hidden_stall_gains_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
