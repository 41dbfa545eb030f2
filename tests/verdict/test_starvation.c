/* Queue samples whose time cannot be trusted. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "analysis/ranks/progress.h"
#include "analysis/starvation/bounds.h"
#include "analysis/verdict/analyser.h"

#define PID 100
#define CONSUMER 101
#define STRANGER 7
#define DEPTH 2048
#define ORIGIN_NS NS_PER_S

static void test_only_fair_samples_teach_a_shunned_bin(void **state)
{
	struct odds_data data = { 0 };
	unsigned young = age_bin(20 * NS_PER_US), old = age_bin(100 * NS_PER_US);
	struct odds odds = { 0 };

	(void)state;
	data.all.within[young] = data.open.within[young] = 0.2 * NS_PER_S;
	data.all.within[old] = data.open.within[old] = 0.8 * NS_PER_S;
	data.samples[young] = (struct sample_count){ 60, 60 };
	data.samples[old] = (struct sample_count){ 1000, 250 };
	odds_learn(&data, &odds);
	assert_float_equal(odds.idle[old], 0.25, 1e-6);
	assert_true(odds.idle[young] < 0.25);
	assert_true(odds.idle[young] + CONFIDENCE_SIGMAS * odds.spread[young] > 0.25);
	assert_true(odds.idle[young] - CONFIDENCE_SIGMAS * odds.spread[young] <= 0);
	data.fair_samples[young] = (struct sample_count){ 40, 4 };
	odds_learn(&data, &odds);
	assert_float_equal(odds.idle[young], 0.1, 1e-6);
}

static void add(struct trace *trace, uint64_t time_ns, struct event event)
{
	event.time_ns = ORIGIN_NS + time_ns;
	event.pid = event.kind == EVENT_LOST ? 0 : PID;
	event.tid = event.kind == EVENT_SEND ? PID : event.tid;
	assert_int_equal(sink_take(trace_sink(trace), &event, NULL), 0);
}

static void read_queue(struct trace *trace, uint64_t end_ns, uint32_t took_ns, uint16_t head)
{
	add(trace, end_ns,
	    (struct event){ .kind = EVENT_QUEUE,
			    .queue = { took_ns, 0, 0, head, 1, DEPTH, QUEUE_ENDS_SWEEP } });
}

static void test_a_read_that_spans_a_loss_proves_nothing(void **state)
{
	(void)state;
	for (uint16_t head = 0; head <= 1; head++) {
		struct trace *trace = trace_new();
		struct starvation starvation;
		size_t at;

		add(trace, 0, (struct event){ .kind = EVENT_JOB });
		add(trace, NS_PER_MS, (struct event){ .kind = EVENT_SEND, .send.entries = 1 });
		read_queue(trace, 2 * NS_PER_MS, NS_PER_US, head);
		add(trace, 2 * NS_PER_S,
		    (struct event){ .kind = EVENT_LOST, .lost = { 1900 * NS_PER_MS, 0, 5000 } });
		read_queue(trace, 2003 * NS_PER_MS, 2 * NS_PER_S, head);
		assert_int_equal(
			starvation_measure(trace_job(trace, PID), ALL_TIME, NULL, &starvation), 0);
		at = VEC_COUNT_UNTIL(starvation.evidence, end_ns, ORIGIN_NS + NS_PER_S);
		assert_in_range(at, 0, starvation.evidence.count - 1);
		assert_int_equal(starvation.evidence.items[at].kind, EVIDENCE_COARSE);
		starvation_free(&starvation);
		trace_free(trace);
	}
}

/* Tasks of 100 us come every 500. A read that ends just after a send has looked before it. */
static void test_a_read_is_dated_by_the_sends_that_it_shows(void **state)
{
	struct trace *trace = trace_new();
	struct starvation starvation;

	(void)state;
	add(trace, 0, (struct event){ .kind = EVENT_JOB });
	for (uint16_t sent = 1; sent <= 1000; sent++) {
		uint64_t sent_ns = sent * (500 * NS_PER_US);
		uint64_t age_ns = (sent / 2 * 37 % 450 + 50) * NS_PER_US;
		bool straddles = sent % 8 == 0;
		uint16_t tail = sent - straddles;
		uint16_t head = tail - (!straddles && age_ns < 120 * NS_PER_US);

		add(trace, sent_ns, (struct event){ .kind = EVENT_SEND, .send.entries = 1 });
		if (sent % 2)
			continue;
		add(trace, sent_ns + (straddles ? 39 * NS_PER_US : age_ns),
		    (struct event){ .kind = EVENT_QUEUE,
				    .queue = { 40 * NS_PER_US, 0, 0, head, tail, DEPTH,
					       QUEUE_ENDS_SWEEP } });
	}
	assert_int_equal(starvation_measure(trace_job(trace, PID), ALL_TIME, NULL, &starvation), 0);
	assert_in_range(odds_idle_until(&starvation.odds, 60 * NS_PER_US), 0, NS_PER_US);
	starvation_free(&starvation);
	trace_free(trace);
}

/* Half of the sweeps find the queue empty, each while the consumer waits behind `rival`. */
static struct starved_share share_without_sends(uint32_t rival, uint32_t read_ns)
{
	struct event name = { .kind = EVENT_STRING, .data_size = 10, .string.id = 1 };
	struct trace *trace = trace_new();
	struct starved_total total = { 0 };
	struct starved_sum sum = { 0 };
	struct starvation starvation;

	assert_int_equal(sink_take(trace_sink(trace), &name, "acl_thread"), 0);
	add(trace, 0, (struct event){ .kind = EVENT_JOB });
	add(trace, 0, (struct event){ .kind = EVENT_THREAD, .tid = PID, .thread.watched = 1 });
	add(trace, 0,
	    (struct event){ .kind = EVENT_THREAD, .tid = CONSUMER, .thread = { 1, 0, 1 } });
	for (uint32_t sweep = 1; sweep <= 10000; sweep++) {
		uint16_t tail = sweep * 5 % DEPTH, head = (sweep * 5 - sweep % 2) % DEPTH;

		if (head == tail)
			add(trace, sweep * NS_PER_MS - 1,
			    (struct event){
				    .kind = EVENT_OFF_CPU,
				    .tid = CONSUMER,
				    .off_cpu = { .runnable_ns = read_ns, .rival = rival } });
		add(trace, sweep * NS_PER_MS,
		    (struct event){
			    .kind = EVENT_QUEUE,
			    .queue = { read_ns, 0, 0, head, tail, DEPTH, QUEUE_ENDS_SWEEP } });
	}
	assert_int_equal(starvation_measure(trace_job(trace, PID), ALL_TIME, NULL, &starvation), 0);
	starved_sum_add_range(&sum, trace_job(trace, PID), &starvation,
			      (struct interval){ ORIGIN_NS + NS_PER_MS, trace->last_ns });
	starved_total_add(&total, &sum, &starvation);
	starvation_free(&starvation);
	trace_free(trace);
	return starved_total_share(&total);
}

static void test_a_read_that_delays_the_next_task_is_doubted(void **state)
{
	struct starved_share fair = share_without_sends(PID, 80 * NS_PER_US);
	struct starved_share slow = share_without_sends(STRANGER, 80 * NS_PER_US);
	struct starved_share quick = share_without_sends(STRANGER, 10 * NS_PER_US);

	(void)state;
	assert_float_equal(fair.fraction, 0.5, 0.01);
	assert_true(fair.low > 0.47);
	assert_float_equal(slow.fraction, 0.25, 0.01);
	assert_true(slow.low < 0.01 && slow.high > 0.5);
	/* It hides at most 20 us of each task, and one comes every 200. */
	assert_float_equal(quick.fraction, 0.45, 0.01);
	assert_true(quick.low > 0.37 && quick.low < 0.4 && quick.high > 0.5);
}

static void test_sweeps_that_straddle_a_short_step_show_all_of_it(void **state)
{
	struct trace *trace = trace_new();
	struct findings *findings;
	uint16_t head = 0;

	(void)state;
	add(trace, 0, (struct event){ .kind = EVENT_JOB });
	for (uint64_t sent = 1; sent <= 20; sent++)
		add(trace, sent * NS_PER_US,
		    (struct event){ .kind = EVENT_SEND, .send.entries = 1 });
	add(trace, NS_PER_MS,
	    (struct event){
		    .kind = EVENT_CALL, .tid = PID, .call = { NS_PER_US, .id = CALL_ALL_REDUCE } });
	for (uint64_t ms = 2; ms <= 42; ms += 8)
		add(trace, ms * NS_PER_MS,
		    (struct event){
			    .kind = EVENT_QUEUE,
			    .queue = { NS_PER_US, 0, 0, head++, 20, DEPTH, QUEUE_ENDS_SWEEP } });
	add(trace, 43 * NS_PER_MS,
	    (struct event){ .kind = EVENT_STEP,
			    .step = { .start_ns = ORIGIN_NS + 11 * NS_PER_MS,
				      .end_ns = ORIGIN_NS + 29 * NS_PER_MS } });
	assert_int_equal(
		findings_make(trace_job(trace, PID), &(struct findings_options){ 0 }, &findings),
		0);
	assert_int_equal(findings->progress->seen_ns, 18 * NS_PER_MS);
	assert_int_equal(findings->verdict, VERDICT_DEVICE_BOUND);
	findings_free(findings);
	trace_free(trace);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_only_fair_samples_teach_a_shunned_bin),
		cmocka_unit_test(test_a_read_is_dated_by_the_sends_that_it_shows),
		cmocka_unit_test(test_a_read_that_delays_the_next_task_is_doubted),
		cmocka_unit_test(test_sweeps_that_straddle_a_short_step_show_all_of_it),
		cmocka_unit_test(test_a_read_that_spans_a_loss_proves_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
