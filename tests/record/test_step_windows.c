/* What is stored around a kept step. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "user/record/step_windows.h"

#define PID 100

static struct event sweep_at(uint64_t ms)
{
	return (struct event){ .time_ns = ms * NS_PER_MS,
			       .pid = PID,
			       .kind = EVENT_QUEUE,
			       .queue = { NS_PER_US, .depth = 2048, .flags = QUEUE_ENDS_SWEEP } };
}

static void add(struct trace *trace, struct event event)
{
	assert_int_equal(sink_take(trace_sink(trace), &event, NULL), 0);
}

static bool needs(const struct step_windows *windows, uint64_t ms)
{
	struct event event = sweep_at(ms);

	return step_windows_need(windows, &event);
}

static void test_a_step_between_two_sweeps_keeps_both(void **state)
{
	struct interval step = { 1025 * NS_PER_MS, 1030 * NS_PER_MS };
	struct step_windows windows = { 0 };
	struct trace *trace = trace_new();

	(void)state;
	add(trace, (struct event){ .time_ns = NS_PER_MS, .pid = PID, .kind = EVENT_JOB });
	add(trace, sweep_at(1000));
	add(trace, sweep_at(1020));
	assert_int_equal(step_windows_add(&windows, trace_job(trace, PID), step), 0);
	assert_int_equal(windows.open_ns, step.end_ns);
	add(trace, sweep_at(1040));
	add(trace, sweep_at(1060));
	step_windows_update(&windows, trace_job(trace, PID), 1061 * NS_PER_MS);
	assert_int_equal(windows.open_ns, 0);
	assert_true(needs(&windows, 1020) && needs(&windows, 1040));
	assert_false(needs(&windows, 1000) || needs(&windows, 1060));

	step = (struct interval){ 2 * NS_PER_S, 3 * NS_PER_S };
	assert_int_equal(step_windows_add(&windows, trace_job(trace, PID), step), 0);
	step_windows_update(&windows, trace_job(trace, PID), 4 * NS_PER_S);
	assert_int_equal(windows.open_ns, 0);
	assert_false(needs(&windows, 1990) || needs(&windows, 3010));
	VEC_FREE(windows.list);
	trace_free(trace);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_step_between_two_sweeps_keeps_both),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
