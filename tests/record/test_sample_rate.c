#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "user/record/state.h"

#define TRAP_NS 700

static int discard(void *context, const struct event *event, const void *data)
{
	(void)context, (void)event, (void)data;
	return 0;
}

/* The rate of CPU samples after each of these seconds, in which a job sends so often. */
static void test_dear_sends_slow_the_samples_for_as_long_as_they_last(void **state)
{
	static const struct {
		unsigned sends;
		bool with_stack;
		unsigned hz;
	} seconds[] = {
		{ 2000, false, SAMPLE_HZ },	     { 11000, false, SAMPLE_HZ },
		{ 20000, false, THRIFTY_SAMPLE_HZ }, { 11000, false, THRIFTY_SAMPLE_HZ },
		{ 20000, true, SAMPLE_HZ },	     { 2000, false, SAMPLE_HZ },
	};
	struct recorder_options options = { 0 };
	struct recorder recorder = { .options = &options,
				     .traps.emulated_ns = TRAP_NS,
				     .journal.sink.take = discard };
	struct known_thread thread = { 0 };
	struct process job = { 0 };

	(void)state;
	assert_int_equal(VEC_PUSH(recorder.processes, &job), 0);
	assert_int_equal(map_set(&recorder.thread_by_tid, 1, (uintptr_t)&thread), 0);
	for (size_t i = 0; i < ARRAY_SIZE(seconds); i++) {
		options.with_stack = seconds[i].with_stack;
		job.overhead = (struct overhead){ .updated_ns = recorder.journal.now_ns,
						  .has_dear_sends = job.overhead.has_dear_sends };
		for (unsigned send = 0; send < seconds[i].sends; send++)
			overhead_count(&recorder, &job,
				       &(struct event){ .kind = EVENT_SEND, .tid = 1 });
		recorder.journal.now_ns += NS_PER_S;
		overhead_update(&recorder, &job);
		if (overhead_sample_hz(&recorder) != seconds[i].hz)
			fail_msg("second %zu: %u Hz", i, overhead_sample_hz(&recorder));
	}
	VEC_FREE(recorder.processes);
	map_free(&recorder.thread_by_tid);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_dear_sends_slow_the_samples_for_as_long_as_they_last),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
