/* A probe that is preempted after it read the clock leaves its event behind later ones. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "user/record/merge.h"

static int keep(void *last, const struct event *event, const void *data)
{
	(void)data;
	*(struct event *)last = *event;
	return 0;
}

static void test_a_late_call_keeps_its_start(void **state)
{
	struct event other = { .time_ns = 150, .kind = EVENT_SAMPLE }, last = { 0 };
	struct event call = { .time_ns = 100, .kind = EVENT_CALL, .call.duration_ns = 30 };
	struct merge *merge = merge_new();

	(void)state;
	assert_int_equal(merge_add(merge, &other, NULL), 0);
	assert_int_equal(merge_release(merge, 150, (struct event_sink){ keep, &last }), 0);
	assert_int_equal(merge_add(merge, &call, NULL), 0);
	assert_int_equal(merge_release(merge, 200, (struct event_sink){ keep, &last }), 0);
	assert_int_equal(last.time_ns, 150);
	assert_int_equal(last.time_ns - last.call.duration_ns, 70);
	merge_free(merge);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_late_call_keeps_its_start),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
