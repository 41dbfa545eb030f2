/* Causes, placement and advice from made-up events, for faults that need other hardware. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "analysis/export/scene/scene.h"
#include "analysis/ranks/ranks.h"
#include "analysis/report/placement.h"
#include "analysis/report/wording.h"
#include "analysis/support/cpu_list.h"

#define STEPS 12
#define STEP_NS (20 * NS_PER_MS)
#define FAULT_NS (14 * NS_PER_MS)
#define SAMPLE_NS (NS_PER_S / SAMPLE_HZ)
#define ORIGIN_NS NS_PER_S
#define HOME_CPU 1

enum tid {
	MAIN = 100,
	CONSUMER,
	POOL,
	DAEMON = 77,
	ENGINE = 50,
	ENGINES_REAPER,
	FORWARDER = 9,
	IRQ_THREAD = 8,
};

/* A job whose device is always starved: its one task a step ends at once. */
static struct {
	VEC(struct event) events;
	struct trace *trace;
	uint32_t texts, sender;
	uint64_t forwarding_ns;
} story;

static uint32_t text(const char *words)
{
	struct event event = { .kind = EVENT_STRING,
			       .data_size = strlen(words),
			       .string.id = ++story.texts };

	assert_int_equal(sink_take(trace_sink(story.trace), &event, words), 0);
	return story.texts;
}

static void add(uint64_t time_ns, uint32_t tid, struct event event)
{
	event.time_ns = time_ns;
	event.tid = tid;
	if (tid && !event.pid)
		event.pid = MIN(tid, MAIN);
	assert_int_equal(VEC_PUSH(story.events, event), 0);
}

static void set(uint32_t pid, const char *name, const char *value)
{
	add(ORIGIN_NS, 0,
	    (struct event){
		    .kind = EVENT_PROPERTY, .pid = pid, .property = { text(name), text(value) } });
}

static void introduce(enum tid tid, const char *name, bool watched)
{
	add(ORIGIN_NS, tid,
	    (struct event){ .kind = EVENT_THREAD, .thread = { text(name), 0, watched } });
}

static void preempt(enum tid tid, uint64_t end_ns, uint32_t ns, enum tid rival, uint16_t cpu)
{
	add(end_ns, tid,
	    (struct event){ .kind = EVENT_OFF_CPU,
			    .cpu = cpu,
			    .off_cpu = { .object = NO_FD, .runnable_ns = ns, .rival = rival } });
}

static void hold_cpu(enum tid tid, uint64_t end_ns, uint64_t ns)
{
	add(end_ns, tid,
	    (struct event){ .kind = EVENT_CPU_RUN, .cpu = HOME_CPU, .cpu_run.duration_ns = ns });
}

static void block(enum tid tid, uint64_t end_ns, enum syscall_class class, uint8_t flags)
{
	add(end_ns, tid,
	    (struct event){ .kind = EVENT_OFF_CPU,
			    .cpu = HOME_CPU,
			    .off_cpu = { FAULT_NS, NO_FD, .class = class, .flags = flags } });
}

/* The daemon had the CPU meanwhile, which matters only if the thread was known to want it. */
static void unpaired_after(enum syscall_class class, uint64_t end_ns)
{
	hold_cpu(DAEMON, end_ns, FAULT_NS);
	add(end_ns, MAIN,
	    (struct event){
		    .kind = EVENT_OFF_CPU,
		    .cpu = HOME_CPU,
		    .off_cpu = { 0, NO_FD, FAULT_NS, .class = class, .flags = OFF_CPU_UNPAIRED } });
}

/* Each of the faults below fills FAULT_NS up to `end_ns`, and is given its case's `detail`. */
static void in_kernel(uint64_t end_ns, const char *stack)
{
	uint32_t id = text(stack);

	for (uint64_t ago_ns = 0; ago_ns < STEP_NS; ago_ns += SAMPLE_NS)
		add(end_ns - ago_ns, MAIN,
		    (struct event){ .kind = EVENT_SAMPLE,
				    .sample.kernel_stack = ago_ns < FAULT_NS ? id : 0 });
}

static void swapped_out(uint64_t end_ns, const char *detail)
{
	(void)detail;
	block(MAIN, end_ns, SYSCALL_NONE, OFF_CPU_DEEP);
}

static void unpaired(uint64_t end_ns, const char *detail)
{
	(void)detail;
	unpaired_after(SYSCALL_SLEEP, end_ns);
}

static void stopped(uint64_t end_ns, const char *detail)
{
	(void)detail;
	block(MAIN, end_ns, SYSCALL_NONE, 0);
}

static void lost(uint64_t end_ns, const char *detail)
{
	(void)detail;
	add(end_ns, 0, (struct event){ .kind = EVENT_LOST, .lost = { FAULT_NS, 0, 1 } });
}

static void interrupted(uint64_t end_ns, const char *name)
{
	add(end_ns, MAIN,
	    (struct event){ .kind = EVENT_INTERRUPT,
			    .interrupt = { FAULT_NS, INTERRUPT_HARD, 61, text(name) } });
}

static void behind_irq_thread(uint64_t end_ns, const char *detail)
{
	(void)detail;
	preempt(MAIN, end_ns, FAULT_NS, IRQ_THREAD, HOME_CPU);
}

static void stolen_cpu(uint64_t end_ns, const char *detail)
{
	(void)detail;
	preempt(MAIN, end_ns, FAULT_NS, 0, HOME_CPU);
}

static void behind_daemon(uint64_t end_ns, const char *detail)
{
	(void)detail;
	hold_cpu(DAEMON, end_ns, FAULT_NS);
	preempt(MAIN, end_ns, FAULT_NS, POOL, HOME_CPU);
}

static void unseen_return(uint64_t end_ns, const char *detail)
{
	(void)detail;
	unpaired_after(SYSCALL_NONE, end_ns);
}

static void fetched_by_another_cpu(uint64_t end_ns, const char *detail)
{
	(void)detail;
	preempt(MAIN, end_ns - FAULT_NS - NS_PER_MS, 1, 0, HOME_CPU);
	preempt(MAIN, end_ns, FAULT_NS, POOL, 2);
	hold_cpu(DAEMON, end_ns + NS_PER_MS, FAULT_NS + NS_PER_MS);
}

static void throttled(uint64_t end_ns, const char *cgroup)
{
	static uint32_t id;

	if (end_ns < ORIGIN_NS + STEP_NS)
		id = text(cgroup);
	preempt(MAIN, end_ns, FAULT_NS, DAEMON, HOME_CPU);
	/* The counter sums all CPUs. It must not claim the plain preemption in its window. */
	preempt(MAIN, end_ns + 5 * NS_PER_MS / 2, 2 * NS_PER_MS, DAEMON, HOME_CPU);
	add(end_ns + 3 * NS_PER_MS, 0,
	    (struct event){ .kind = EVENT_THROTTLE,
			    .pid = MAIN,
			    .throttle = { 8 * FAULT_NS, 10 * NS_PER_MS, id } });
}

static void late_forwarder(uint64_t end_ns, const char *detail)
{
	(void)detail;
	story.forwarding_ns = FAULT_NS;
	preempt(FORWARDER, end_ns, FAULT_NS, DAEMON, HOME_CPU);
}

static void consumer_yields(uint64_t end_ns, const char *detail)
{
	(void)detail;
	story.sender = CONSUMER;
	block(MAIN, end_ns, SYSCALL_SLEEP, 0);
	add(end_ns, CONSUMER, (struct event){ .kind = EVENT_YIELDS, .streak = { FAULT_NS, 0 } });
}

/* The other thread waits throughout, which makes no event. */
static void spins_on_engine(uint64_t end_ns, const char *detail)
{
	(void)detail;
	if (end_ns < ORIGIN_NS + STEP_NS) {
		introduce(ENGINE, "engine", true);
		add(ORIGIN_NS, ENGINES_REAPER,
		    (struct event){ .kind = EVENT_THREAD, .pid = ENGINE, .thread.watched = true });
		add(ORIGIN_NS, MAIN, (struct event){ .kind = EVENT_PEER, .peer.pid = ENGINE });
	}
	block(ENGINE, end_ns - NS_PER_MS / 2, SYSCALL_SLEEP, 0);
	add(end_ns, MAIN, (struct event){ .kind = EVENT_YIELDS, .streak = { FAULT_NS, 0 } });
}

static void consumer_needs_gil(uint64_t end_ns, const char *stack)
{
	const uint64_t gil = 0x10000;

	story.sender = CONSUMER;
	add(ORIGIN_NS, 0,
	    (struct event){ .kind = EVENT_PYTHON_RUNTIME,
			    .pid = MAIN,
			    .python_runtime = { .address = gil, .size = 64 } });
	in_kernel(end_ns, stack);
	/* A sample also stands for some time after it. */
	add(end_ns + 3 * NS_PER_MS, CONSUMER,
	    (struct event){ .kind = EVENT_OFF_CPU,
			    .off_cpu = { FAULT_NS + 4 * NS_PER_MS, gil, .waker = MAIN,
					 .class = SYSCALL_FUTEX } });
}

/* The holder lets go as soon as it is asked, so the wait ends by its timeout alone. */
static void gil_timed_out(uint64_t end_ns, const char *detail)
{
	const uint64_t gil = 0x10000;

	(void)detail;
	add(ORIGIN_NS, 0,
	    (struct event){ .kind = EVENT_PYTHON_RUNTIME,
			    .pid = MAIN,
			    .python_runtime = { .address = gil, .size = 64 } });
	add(end_ns, MAIN,
	    (struct event){ .kind = EVENT_OFF_CPU,
			    .off_cpu = { FAULT_NS, gil, .class = SYSCALL_FUTEX } });
	add(end_ns + NS_PER_MS, POOL,
	    (struct event){
		    .kind = EVENT_OFF_CPU,
		    .off_cpu = { 950 * NS_PER_US, gil, .waker = MAIN, .class = SYSCALL_FUTEX } });
}

static void late_sync(uint64_t end_ns, const char *detail)
{
	(void)detail;
	add(end_ns, MAIN,
	    (struct event){ .kind = EVENT_CALL,
			    .call = { .duration_ns = FAULT_NS, .id = CALL_STREAM_SYNC } });
}

static void roaming(uint64_t end_ns, const char *detail)
{
	(void)detail;
	preempt(MAIN, end_ns - STEP_NS / 2, 1, 0, 0);
	preempt(MAIN, end_ns, 1, 0, 5);
}

/* Eight CPUs on two nodes. The NPU is on the second, whose last three CPUs are idle. */
static void describe_host(void)
{
	add(ORIGIN_NS - 1, 0, (struct event){ .kind = EVENT_JOB, .pid = MAIN });
	add(ORIGIN_NS, 0,
	    (struct event){ .kind = EVENT_JOB_DEVICE, .pid = MAIN, .job_device.host_device = 3 });
	set(0, "device.3.numa_node", "1");
	set(0, PROPERTY_NODE_PREFIX "1", "4-7");
	set(0, PROPERTY_IDLE_TICKS PROPERTY_AT_START, "5,5,5,5,5,5,5,5");
	set(0, PROPERTY_IDLE_TICKS PROPERTY_AT_END, "5,5,105,105,15,105,105,105");
	set(0, PROPERTY_BUSY_TICKS PROPERTY_AT_START, "0,0,0,0,0,0,0,0");
	set(0, PROPERTY_BUSY_TICKS PROPERTY_AT_END, "100,100,0,0,90,0,0,0");
	set(0, PROPERTY_DRIVER_IRQS PROPERTY_AT_START, "10,0,0,0,0,0,0,0");
	set(0, PROPERTY_DRIVER_IRQS PROPERTY_AT_END, "310,0,100,0,0,0,0,0");
	set(MAIN, PROPERTY_AFFINITY_PREFIX "100", "0-7");
	introduce(MAIN, "python", true);
	introduce(CONSUMER, "acl_thread", true);
	introduce(POOL, "omp_worker", true);
	introduce(FORWARDER, "dev3_sq_task", true);
	introduce(DAEMON, "logshipper", false);
	introduce(IRQ_THREAD, "irq/61-cq_updat", false);
}

static void add_work(void)
{
	for (uint64_t at_ns = 0; at_ns <= STEPS * STEP_NS; at_ns += NS_PER_MS / 4) {
		uint64_t reached_ns = at_ns + STEP_NS - story.forwarding_ns;
		uint16_t position = (reached_ns - 1) / STEP_NS;

		if (at_ns % STEP_NS == 0)
			add(ORIGIN_NS + at_ns + 1, story.sender,
			    (struct event){ .kind = EVENT_SEND, .send.entries = 1 });
		add(ORIGIN_NS + at_ns, 0,
		    (struct event){ .kind = EVENT_QUEUE,
				    .pid = MAIN,
				    .queue = { .head = position,
					       .tail = position,
					       .depth = 2048,
					       .flags = QUEUE_ENDS_SWEEP | QUEUE_FORWARDED } });
	}
}

static int by_time(const void *a, const void *b)
{
	return COMPARE(((const struct event *)a)->time_ns, ((const struct event *)b)->time_ns);
}

static struct findings *investigate(void (*fault)(uint64_t, const char *), const char *detail)
{
	struct findings *findings = NULL;

	story.trace = trace_new();
	story.events.count = story.texts = story.forwarding_ns = 0;
	story.sender = MAIN;
	assert_non_null(story.trace);
	describe_host();
	for (int step = 0; step < STEPS; step++)
		fault(ORIGIN_NS + step * STEP_NS + FAULT_NS + 2 * NS_PER_MS, detail);
	add_work();
	VEC_SORT(story.events, by_time);
	VEC_FOR(event, story.events)
		assert_int_equal(sink_take(trace_sink(story.trace), event, NULL), 0);
	VEC_FREE(story.events);
	assert_int_equal(findings_make(trace_job(story.trace, MAIN),
				       &(struct findings_options){ 0 }, &findings),
			 0);
	return findings;
}

static void expect_words(const char *found, const char *wanted)
{
	if (!strstr(found, wanted))
		fail_msg("no '%s' in '%s'", wanted, found);
}

static void test_names_cause_culprit_and_cure(void **state)
{
	static const struct {
		void (*fault)(uint64_t, const char *);
		const char *detail, *cause, *culprit, *advice;
	} cases[] = {
		{ in_kernel, "do_page_fault;try_to_compact_pages", "memory", "compaction",
		  "transparent_hugepage/defrag" },
		{ in_kernel, "task_work_run;task_numa_work", "memory", "NUMA migration",
		  "numa_balancing=0" },
		{ in_kernel, "el0_da;do_mem_abort", "memory", "page faults", "Reuse" },
		{ in_kernel, "mem_cgroup_handle_over_high", "memory", "reclaim", "memory.high" },
		{ in_kernel, "ksys_write;vfs_write", "io", "many short calls", "less often" },
		{ swapped_out, NULL, "memory", "had to wait", "memory limit" },
		{ interrupted, "IRQ 61 (cq_update_irq)", "interrupts", "cq_update_irq",
		  "/proc/irq/61/smp_affinity_list" },
		{ behind_irq_thread, NULL, "interrupts", "irq/61", "taskset -pc 5-7 100" },
		{ behind_daemon, NULL, "preempted", "logshipper (pid 77)",
		  "python was preempted on CPU 1 by logshipper (pid 77). CPUs 5-7 on this NPU's "
		  "NUMA node were idle; bind it there: `taskset -pc 5-7 100`." },
		{ unseen_return, NULL, "preempted", "logshipper", "on CPU 1" },
		{ fetched_by_another_cpu, NULL, "preempted", "logshipper", "on CPU 1" },
		{ throttled, "/kubepods/pod7", "throttled", "/kubepods/pod7", "cpu.max" },
		{ late_forwarder, NULL, "forwarder", "held up by preempted: logshipper",
		  "sq_task" },
		{ consumer_yields, NULL, "sleep", "a timed sleep in python", "Remove the sleep" },
		{ consumer_needs_gil, "el0_da;do_mem_abort", "memory", "page faults", "Reuse" },
		{ spins_on_engine, NULL, "input", "itself held up by sleep", "engine" },
		{ gil_timed_out, NULL, "gil", "omp_worker", "another process" },
		{ stolen_cpu, NULL, "unknown", "idle CPU", "steal time" },
		{ unpaired, NULL, "unknown", "skipped", "not explained" },
		{ stopped, NULL, "unknown", "a signal", "not explained" },
		{ lost, NULL, "unknown", "lost events", "larger buffers" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct findings *findings = investigate(cases[i].fault, cases[i].detail);
		const struct cause_total *first = findings->causes.items;
		double found = (double)first->ns / (double)(STEPS * FAULT_NS);

		if (strcmp(cause_name(first->cause), cases[i].cause) != 0 || fabs(found - 1) > 0.1)
			fail_msg("%s: %s comes first, with %.2f of the planted time",
				 cases[i].culprit, cause_name(first->cause), found);
		expect_words(word_culprit(findings, first->cause).text, cases[i].culprit);
		expect_words(word_advice(findings, first).text, cases[i].advice);
		findings_free(findings);
		trace_free(story.trace);
	}
}

static void test_tells_where_the_launch_path_ran(void **state)
{
	struct findings *findings = investigate(roaming, NULL);
	char report[2048] = "";
	FILE *out = fmemopen(report, sizeof(report) - 1, "w");

	(void)state;
	assert_non_null(out);
	placement_print(findings, out);
	placement_write_json(findings, &(struct json_out){ .file = out });
	fclose(out);
	expect_words(report, "python (100) ran on CPUs 0,5, may use 0-7, moved 23 times, and "
			     "spent 51% off the NPU's node");
	expect_words(report, "idle CPUs: 2-3,5-7");
	expect_words(report, "300 of 400 Ascend interrupts");
	expect_words(report, "\"on_dispatch_cpus\":300");
	expect_words(word_advice(findings, findings->causes.items).text, "--cpunodebind=1");
	expect_words(word_advice(findings, findings->causes.items).text, "cq_update_irq");
	findings_free(findings);
	trace_free(story.trace);
}

static void count_io(void *counts, const struct item *item)
{
	((size_t *)counts)[item->is_estimate] += item->cause == CAUSE_IO;
}

static void test_exports_mark_sampled_io_as_estimated(void **state)
{
	struct findings *findings = investigate(in_kernel, "ksys_write;vfs_write");
	struct labels labels = { 0 };
	size_t by_estimate[2] = { 0 };

	(void)state;
	assert_int_equal(scene_walk(findings, &(struct item_visitor){ 1U << ITEM_STATE, &labels,
								      count_io, by_estimate }),
			 0);
	assert_int_equal(by_estimate[false], 0);
	assert_int_equal(by_estimate[true], STEPS);
	labels_free(&labels);
	findings_free(findings);
	trace_free(story.trace);
}

static void test_a_late_step_counts_starved_time_in_a_sync(void **state)
{
	struct rank rank = { .findings = investigate(late_sync, NULL) };
	struct rank never_starved = { .findings = &(struct findings){ 0 } };
	struct late_step step = { &rank,
				  &never_starved,
				  { ORIGIN_NS + STEP_NS, ORIGIN_NS + 2 * STEP_NS },
				  .late_ns = 3 * STEP_NS / 2 };

	(void)state;
	assert_int_equal(reason_of_step(&step), 0);
	assert_true(step.reason.is_host);
	assert_string_equal(cause_name(step.reason.cause), "sync");
	findings_free(rank.findings);
	trace_free(story.trace);
}

static void test_reads_and_writes_cpu_lists(void **state)
{
	static const struct {
		const char *text, *written;
	} cases[] = {
		{ "0-3,8", "0-3,8" }, { "5,4,3", "3-5" }, { "1020-99999999999", "1020-1023" },
		{ "7-2", "" },	      { "1,x", "" },	  { "", "" },
		{ NULL, "" },
	};
	cpu_set_t cpus;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		cpu_list_parse(cases[i].text, &cpus);
		assert_string_equal(cpu_list_words(&cpus).text, cases[i].written);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_names_cause_culprit_and_cure),
		cmocka_unit_test(test_tells_where_the_launch_path_ran),
		cmocka_unit_test(test_exports_mark_sampled_io_as_estimated),
		cmocka_unit_test(test_a_late_step_counts_starved_time_in_a_sync),
		cmocka_unit_test(test_reads_and_writes_cpu_lists),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
