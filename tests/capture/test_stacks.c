/* Stacks on their way from the journal into a trace, and those of version 1. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "analysis/trace/compact.h"
#include "user/record/journal.h"

#define PID 100

static const struct frame_name frames[] = {
	{ "main", "train.py", 90, FRAME_PYTHON },
	{ "a;b (c)", "site-packages.py", 7, FRAME_PYTHON },
	{ "get", "lib/python3.11/queue.py", 171, FRAME_PYTHON },
	{ "", "libz.so.1", 0, FRAME_NATIVE },
};

static struct trace *trace;
static struct journal journal;

static void add(uint64_t time_us, struct event event)
{
	event.time_ns = time_us * NS_PER_US;
	event.pid = event.tid = PID;
	journal_add(&journal, &event, NULL);
	assert_int_equal(journal.err, 0);
}

static void sleep_until(uint64_t time_us, uint64_t length_us)
{
	add(time_us,
	    (struct event){ .kind = EVENT_OFF_CPU,
			    .off_cpu = { length_us * NS_PER_US, .class = SYSCALL_SLEEP } });
}

static void add_stack(uint64_t time_us, uint64_t length_us, size_t depth)
{
	add(time_us, (struct event){ .kind = EVENT_STACK,
				     .stack = { length_us * NS_PER_US,
						journal_stack(&journal, 0, frames, depth),
						length_us ? PYTHON_AT_WAIT : PYTHON_AT_SAMPLE } });
}

static int set_up(void **state)
{
	(void)state;
	trace = trace_new();
	journal = (struct journal){ .sink = trace_sink(trace) };
	add(1, (struct event){ .kind = EVENT_TASK_NEW });
	return 0;
}

static int tear_down(void **state)
{
	(void)state;
	journal_free(&journal);
	trace_free(trace);
	return 0;
}

static void check_line(uint32_t stack, const char *expected)
{
	assert_string_equal(frame_text(&trace->stacks, stack_line(&trace->stacks, stack)).text,
			    expected);
}

static void test_a_stack_goes_to_its_own_waits_and_to_no_near_one(void **state)
{
	const struct thread *thread = trace->threads.items[1];

	(void)state;
	sleep_until(1000, 100);
	sleep_until(1200, 100);
	sleep_until(1400, 100);
	add_stack(9000, 7950, 1);
	assert_int_equal(thread->absences.items[0].python_stack, 0);
	check_line(thread->absences.items[1].python_stack, "main (train.py:90)");
	check_line(thread->absences.items[2].python_stack, "main (train.py:90)");

	/* A call that ran all the while has nothing to do with the wait just before it. */
	sleep_until(9100, 50);
	add_stack(9400, 250, 2);
	assert_int_equal(thread->absences.items[3].python_stack, 0);

	add(9500, (struct event){ .kind = EVENT_SAMPLE });
	add_stack(9501, 0, 1);
	assert_int_equal(thread->samples.items[0].python_stack, 0);
}

static void test_names_stay_whole_and_the_line_is_the_jobs_own(void **state)
{
	uint32_t unfolded[MAX_STACK_DEPTH], stack;

	(void)state;
	add(10, (struct event){ .kind = EVENT_SAMPLE });
	add_stack(10, 0, ARRAY_SIZE(frames));
	stack = trace->threads.items[1]->samples.items[0].python_stack;
	assert_int_equal(stack_unfold(&trace->stacks, stack, unfolded), ARRAY_SIZE(frames));
	assert_string_equal(frame_text(&trace->stacks, stack).text, "[libz.so.1]");
	check_line(stack, "a;b (c) (site-packages.py:7)");
}

static void test_joined_text_gives_the_same_frames(void **state)
{
	const char *joined = "main (train.py:90);f (a (1).py:2);<module> (<cell:x>);get "
			     "(lib/python3.11/queue.py:171)";
	const struct sample *sample;
	uint32_t unfolded[MAX_STACK_DEPTH];

	(void)state;
	add(10,
	    (struct event){ .kind = EVENT_SAMPLE,
			    .sample.kernel_stack = journal_text(&journal, "el0_svc;vfs_read") });
	add(10, (struct event){ .kind = EVENT_PYTHON,
				.python.python_stack = journal_text(&journal, joined) });
	sample = trace->threads.items[1]->samples.items;
	assert_int_equal(stack_unfold(&trace->stacks, sample->python_stack, unfolded), 4);
	assert_int_equal(unfolded[0], stacks_add(&trace->stacks, 0, &frames[0]));
	assert_string_equal(stack_name(&trace->stacks, unfolded[2]).file, "<cell:x>");
	assert_int_equal(stack_name(&trace->stacks, unfolded[3]).line, 171);
	check_line(sample->python_stack, "f (a (1).py:2)");
	assert_string_equal(frame_text(&trace->stacks, sample->kernel_stack).text, "vfs_read");
	assert_true(stack_has_function(&trace->stacks, sample->kernel_stack, "el0_"));
}

static void test_a_live_trace_gives_back_the_frames_that_nothing_needs(void **state)
{
	struct compaction last = { 0 };
	size_t most = 0;

	(void)state;
	sleep_until(1000, 100);
	add_stack(1000, 200, 2);
	for (uint32_t line = 1; line < 400000; line++) {
		journal_stack(&journal, 0, &(struct frame_name){ "f", "made.py", .line = line }, 1);
		assert_int_equal(journal_compact(&journal, trace, &last), 0);
		most = MAX(most, trace->stacks.frames.count);
	}
	assert_in_range(most, 1, 100000);
	sleep_until(2000, 100);
	add_stack(2000, 200, 2);
	VEC_FOR(absence, trace->threads.items[1]->absences)
		check_line(absence->python_stack, "a;b (c) (site-packages.py:7)");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(
			test_a_stack_goes_to_its_own_waits_and_to_no_near_one, set_up, tear_down),
		cmocka_unit_test_setup_teardown(test_names_stay_whole_and_the_line_is_the_jobs_own,
						set_up, tear_down),
		cmocka_unit_test_setup_teardown(test_joined_text_gives_the_same_frames, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(
			test_a_live_trace_gives_back_the_frames_that_nothing_needs, set_up,
			tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
