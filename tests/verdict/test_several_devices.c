/* One process that keeps one device busy and starves another. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "analysis/report/wording.h"
#include "analysis/verdict/analyser.h"

#define PID 100
#define DEPTH 2048
#define TICK_NS (100 * NS_PER_US)
#define TICKS 20000
/* The busy device always has two tasks; the other gets one of a tenth of this period. */
#define PERIOD_TICKS 100
#define SWEEP_TICKS 7

static void add(struct trace *trace, unsigned tick, uint32_t tid, struct event event)
{
	event.time_ns = NS_PER_S + tick * TICK_NS;
	/* The recorder jitters its sweeps too. */
	if (event.kind == EVENT_QUEUE)
		event.time_ns += 2000 + hash_mix(0, tick) % (TICK_NS - 2000);
	event.pid = PID;
	event.tid = tid;
	assert_int_equal(sink_take(trace_sink(trace), &event, NULL), 0);
}

static void send_to(struct trace *trace, unsigned tick, uint16_t device)
{
	add(trace, tick, PID + device,
	    (struct event){
		    .kind = EVENT_SEND,
		    .send = { .address = { 4096 }, .entries = 1, .device = device, .queue = 2 } });
}

static void read_queue(struct trace *trace, unsigned tick, uint16_t device, unsigned sent,
		       unsigned pending)
{
	add(trace, tick, 0,
	    (struct event){ .kind = EVENT_QUEUE,
			    .queue = { 1000, device, 2, (sent - pending) % DEPTH, sent % DEPTH,
				       DEPTH, device ? QUEUE_ENDS_SWEEP : 0 } });
}

static struct trace *record(void)
{
	struct trace *trace = trace_new();

	add(trace, 0, 0, (struct event){ .kind = EVENT_JOB });
	/* As in a container, which knows these two as 0 and 1. */
	add(trace, 0, 0, (struct event){ .kind = EVENT_JOB_DEVICE, .job_device.host_device = 6 });
	add(trace, 0, 0, (struct event){ .kind = EVENT_JOB_DEVICE, .job_device.host_device = 4 });
	send_to(trace, 0, 0);
	for (unsigned tick = 0; tick < TICKS; tick++) {
		if (tick % 10 == 0)
			send_to(trace, tick, 0);
		if (tick % PERIOD_TICKS == 0)
			send_to(trace, tick, 1);
		if (tick % SWEEP_TICKS)
			continue;
		read_queue(trace, tick, 0, tick / 10 + 2, 2);
		read_queue(trace, tick, 1, tick / PERIOD_TICKS + 1,
			   tick % PERIOD_TICKS < PERIOD_TICKS / 10);
	}
	return trace;
}

static void test_each_has_a_share_and_the_headline_names_the_starved_one(void **state)
{
	struct trace *trace = record();
	struct starved_share busy, starved;
	struct findings *findings;

	(void)state;
	assert_int_equal(
		findings_make(trace_job(trace, PID), &(struct findings_options){ 0 }, &findings),
		0);
	assert_int_equal(findings->devices.count, 2);
	assert_int_equal(findings->devices.items[0].id, 4);
	assert_int_equal(findings->devices.items[1].id, 6);
	busy = starved_total_share(&findings->devices.items[0].total);
	starved = starved_total_share(&findings->devices.items[1].total);
	assert_true(busy.high < 0.01);
	assert_true(starved.low > 0.87 && starved.low <= 0.9 && starved.high >= 0.9 &&
		    starved.high < 0.93);
	assert_int_equal(findings->verdict, VERDICT_HOST_BOUND);
	assert_non_null(strstr(word_verdict(findings).text, "host-bound, NPU 6 starved for 90%"));
	assert_int_equal(findings->submissions, 1 + TICKS / 10 + TICKS / PERIOD_TICKS);
	/* The causes are those of the thread that drives it. */
	assert_int_equal(trace->threads.items[findings->culprits.blames.items[0].thread]->tid,
			 PID + 1);
	findings_free(findings);
	trace_free(trace);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_each_has_a_share_and_the_headline_names_the_starved_one),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
