/* What a live trace gives back, and that the rest still means the same. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "analysis/trace/compact.h"
#include "user/monitor/lookback.h"

enum {
	ENDED = 11,
	STRANGER,
	WAKER,
	MAIN,
	JOB = 100,
	OTHER_JOB
};
enum {
	UNUSED_TEXT = 1,
	REMEMBERED_TEXT,
	MARK_TEXT,
	WAKER_NAME
};

static void feed(struct trace *trace, struct event event, const char *text)
{
	event.time_ns = trace->last_ns + NS_PER_S;
	event.data_size = text ? strlen(text) : 0;
	assert_int_equal(sink_take(trace_sink(trace), &event, text), 0);
}

static struct trace *make_trace(void)
{
	static const char *const texts[] = { NULL, "unused", "remembered", "mark", "waker" };
	struct trace *trace = trace_new();

	for (uint32_t id = 1; id < ARRAY_SIZE(texts); id++)
		feed(trace, (struct event){ .kind = EVENT_STRING, .string.id = id }, texts[id]);
	feed(trace, (struct event){ .kind = EVENT_JOB, .pid = OTHER_JOB }, NULL);
	feed(trace, (struct event){ .kind = EVENT_JOB, .pid = JOB }, NULL);
	feed(trace, (struct event){ .kind = EVENT_TASK_NEW, .pid = JOB, .tid = ENDED }, NULL);
	feed(trace, (struct event){ .kind = EVENT_TASK_EXIT, .pid = JOB, .tid = ENDED }, NULL);
	feed(trace,
	     (struct event){ .kind = EVENT_THREAD, .tid = STRANGER, .thread.name = UNUSED_TEXT },
	     NULL);
	feed(trace, (struct event){ .kind = EVENT_THREAD, .tid = WAKER, .thread.name = WAKER_NAME },
	     NULL);
	feed(trace, (struct event){ .kind = EVENT_TASK_NEW, .pid = JOB, .tid = MAIN }, NULL);
	trace_forget(trace, trace->last_ns);
	feed(trace,
	     (struct event){
		     .kind = EVENT_OFF_CPU, .pid = JOB, .tid = MAIN, .off_cpu.waker = WAKER },
	     NULL);
	feed(trace,
	     (struct event){ .kind = EVENT_MARK, .pid = JOB, .tid = MAIN, .mark.text = MARK_TEXT },
	     NULL);
	return trace;
}

static void test_only_what_is_unused_goes(void **state)
{
	struct trace *trace = make_trace();
	const struct job *job = trace_job(trace, JOB);
	const struct thread *thread;
	struct map live = { 0 };

	(void)state;
	assert_int_equal(map_set(&live, REMEMBERED_TEXT, true), 0);
	assert_int_equal(trace_compact(trace, &live, &(struct compaction){ 0 }), 0);
	feed(trace, (struct event){ .kind = EVENT_MARK, .pid = JOB, .tid = MAIN }, NULL);
	assert_int_equal(trace->threads.count, 3);
	thread = trace->threads.items[job->marks.items[0].thread];
	assert_int_equal(thread->tid, MAIN);
	assert_int_equal(job->marks.items[1].thread, thread->index);
	assert_string_equal(thread_name(trace, thread->absences.items[0].waker), "waker");
	assert_string_equal(trace_text(trace, MARK_TEXT), "mark");
	assert_string_equal(trace_text(trace, REMEMBERED_TEXT), "remembered");
	assert_string_equal(trace_text(trace, UNUSED_TEXT), "");
	map_free(&live);
	trace_free(trace);
}

static void test_a_dropped_job_leaves_the_others_in_place(void **state)
{
	struct trace *trace = make_trace();

	(void)state;
	assert_int_equal(trace_drop_job(trace, trace_job(trace, OTHER_JOB)), 0);
	feed(trace, (struct event){ .kind = EVENT_MARK, .pid = JOB, .tid = MAIN }, NULL);
	assert_null(trace_job(trace, OTHER_JOB));
	assert_int_equal(trace->jobs.count, 1);
	assert_int_equal(trace_job(trace, JOB)->marks.count, 2);
	trace_free(trace);
}

static void feed_both(struct trace *trace, struct lookback *lookback, struct event event,
		      const char *text)
{
	event.time_ns = trace->last_ns + NS_PER_MS;
	event.data_size = text ? strlen(text) : 0;
	assert_int_equal(sink_take(trace_sink(trace), &event, text), 0);
	assert_int_equal(sink_take(lookback_sink(lookback), &event, text), 0);
}

/* Each millisecond or so, a thread is born, names itself, makes a mark and ends. */
static void test_a_lookback_forgets_what_its_history_does_not_need(void **state)
{
	const uint32_t rounds = 40000, spacing = 1000;
	struct trace *trace = trace_new(), *saved = trace_new();
	struct lookback *lookback = lookback_new();
	struct compaction last = { 0 };
	const struct job *job;

	(void)state;
	feed_both(trace, lookback, (struct event){ .kind = EVENT_JOB, .pid = JOB }, NULL);
	for (uint32_t round = 1; round <= rounds; round++) {
		uint32_t tid = JOB + round, text = round * spacing;
		const struct event events[] = {
			{ .kind = EVENT_TASK_NEW },
			{ .kind = EVENT_THREAD, .thread = { .name = text, .watched = true } },
			{ .kind = EVENT_MARK, .mark.text = text },
			{ .kind = EVENT_TASK_EXIT },
		};

		feed_both(trace, lookback,
			  (struct event){ .kind = EVENT_STRING, .string.id = text }, "worker");
		for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
			struct event event = events[i];

			event.pid = JOB;
			event.tid = tid;
			feed_both(trace, lookback, event, NULL);
		}
		assert_int_equal(
			lookback_trim(lookback, trace->last_ns - MIN(trace->last_ns, 9 * NS_PER_S)),
			0);
		if (round % 500)
			continue;
		trace_forget(trace, trace->last_ns - NS_PER_S);
		assert_int_equal(trace_compact(trace, &(struct map){ 0 }, &last), 0);
		assert_int_equal(lookback_prune(lookback, trace), 0);
	}
	assert_int_equal(lookback_replay(lookback, trace_sink(saved)), 0);
	job = trace_job(saved, JOB);
	assert_in_range(job->marks.count, 1800, 2000);
	assert_in_range(saved->threads.count, job->marks.count, rounds / 8);
	assert_in_range(saved->texts.count, job->marks.count, rounds / 8);
	VEC_FOR(mark, job->marks) {
		assert_string_equal(trace_text(saved, mark->text), "worker");
		assert_string_equal(thread_name(saved, mark->thread), "worker");
	}
	lookback_free(lookback);
	trace_free(saved);
	trace_free(trace);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_only_what_is_unused_goes),
		cmocka_unit_test(test_a_dropped_job_leaves_the_others_in_place),
		cmocka_unit_test(test_a_lookback_forgets_what_its_history_does_not_need),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
