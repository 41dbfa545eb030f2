/* Made-up jobs, of which the report, the comparison of ranks and `top` must say the same. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "analysis/ranks/ranks.h"
#include "analysis/report/wording.h"
#include "analysis/verdict/analyser.h"
#include "user/monitor/live_job.h"

#define PID 100
#define DEPTH 2048
#define ORIGIN_NS NS_PER_S
#define TASKS_IN_A_STEP 10

/* Times are milliseconds. The queue is read in each. */
struct story {
	const char *name;
	int earlier_tasks; /* pending when the recording begins */
	int steps, task_ms; /* each step is sent at once, when the queue has drained */
	int still_ms; /* at the end */
	bool hangs; /* a task is pending meanwhile */
	bool is_rank, timed_out, calls_collective;
	enum progress_state state;
	enum verdict verdict;
};

struct stage {
	struct trace *trace;
	uint32_t texts;
	int now_ms, head, tail;
};

static void add(struct stage *stage, struct event event, const void *data)
{
	event.time_ns = ORIGIN_NS + stage->now_ms * NS_PER_MS;
	event.pid = event.kind == EVENT_STRING ? 0 : PID;
	assert_int_equal(sink_take(trace_sink(stage->trace), &event, data), 0);
}

static uint32_t text(struct stage *stage, const char *words)
{
	add(stage,
	    (struct event){
		    .kind = EVENT_STRING, .data_size = strlen(words), .string.id = ++stage->texts },
	    words);
	return stage->texts;
}

static void set(struct stage *stage, const char *name)
{
	add(stage,
	    (struct event){ .kind = EVENT_PROPERTY,
			    .property = { text(stage, name), text(stage, "1") } },
	    NULL);
}

static void pass(struct stage *stage, int ms)
{
	while (ms--) {
		stage->now_ms++;
		add(stage,
		    (struct event){ .kind = EVENT_QUEUE,
				    .queue = { NS_PER_US, 0, 0, stage->head, stage->tail, DEPTH,
					       QUEUE_ENDS_SWEEP } },
		    NULL);
	}
}

static void send_task(struct stage *stage, int kernel)
{
	struct event event = { .kind = EVENT_SEND, .tid = PID, .send.entries = 1 };

	event.send.header = (uint64_t)stage->tail++ << 48;
	event.send.address[0] = (kernel + 1) << 8;
	add(stage, event, NULL);
}

static void drain(struct stage *stage, int task_ms)
{
	for (; stage->head < stage->tail; stage->head++)
		pass(stage, task_ms);
}

static struct trace *play(const struct story *story)
{
	struct stage stage = { trace_new(), .tail = story->earlier_tasks };

	add(&stage, (struct event){ .kind = EVENT_JOB }, NULL);
	if (story->is_rank)
		set(&stage, PROPERTY_ENV_PREFIX "RANK");
	if (story->calls_collective)
		add(&stage,
		    (struct event){ .kind = EVENT_CALL,
				    .tid = PID,
				    .call = { NS_PER_US, .id = CALL_ALL_REDUCE } },
		    NULL);
	if (story->calls_collective)
		send_task(&stage, 0);
	if (story->task_ms)
		drain(&stage, story->task_ms);
	for (int step = 0; step < story->steps; step++) {
		for (int task = 0; task < TASKS_IN_A_STEP; task++)
			send_task(&stage, task);
		drain(&stage, story->task_ms);
	}
	if (story->hangs && stage.head == stage.tail)
		send_task(&stage, 0);
	pass(&stage, story->still_ms);
	if (story->timed_out)
		set(&stage, PROPERTY_SILENT);
	return stage.trace;
}

static enum progress_state live_state(const struct story *story)
{
	struct trace *trace = play(story);
	struct live_job live = { 0 };
	enum progress_state state;

	assert_int_equal(live_job_follow(&live, trace_job(trace, PID), true), 0);
	assert_int_equal(live_job_take_steps(&live, trace->last_ns), 0);
	assert_int_equal(live_job_assess(&live, (struct interval){ ORIGIN_NS, trace->last_ns },
					 story->timed_out ? NS_PER_S : 0),
			 0);
	state = live.figures.progress;
	live_job_free(&live);
	trace_free(trace);
	return state;
}

static bool notes_mention(const note_list *notes, const char *words)
{
	VEC_FOR(note, *notes) {
		if (strstr(*note, words))
			return true;
	}
	return false;
}

static void check(const struct story *story)
{
	struct trace *trace = play(story);
	enum progress_state live = live_state(story);
	struct session session = { 0 };
	struct findings *findings;
	struct sentence headline;

	assert_int_equal(
		findings_make(trace_job(trace, PID), &(struct findings_options){ 0 }, &findings),
		0);
	assert_int_equal(VEC_PUSH(session.jobs, findings), 0);
	assert_int_equal(ranks_conclude(&session), 0);
	headline = word_verdict(findings);
	if (findings->state != story->state || live != story->state ||
	    findings->verdict != story->verdict ||
	    session.ranks->hangs.count != (story->is_rank && story->state == PROGRESS_STUCK) ||
	    (story->state == PROGRESS_STALLED &&
	     !strstr(headline.text, "no progress for the last")))
		fail_msg("%s: state %d, live %d, %zu hangs, '%s'", story->name, findings->state,
			 live, session.ranks->hangs.count, headline.text);
	assert_int_equal(notes_mention(&findings->notes, "waiting for a peer"),
			 story->calls_collective);
	session_free(&session);
	findings_free(findings);
	trace_free(trace);
}

static void test_all_users_of_the_rule_agree(void **state)
{
	static const struct story stories[] = {
		{ "healthy", .steps = 40, .task_ms = 3, .still_ms = 1, .state = PROGRESS_WORKING,
		  .verdict = VERDICT_DEVICE_BOUND },
		{ "a pause", .steps = 40, .task_ms = 3, .still_ms = 1000, .state = PROGRESS_STALLED,
		  .verdict = VERDICT_HOST_BOUND },
		{ "gone silent", .steps = 40, .task_ms = 3, .still_ms = 3000,
		  .state = PROGRESS_IDLE, .verdict = VERDICT_IDLE },
		{ "idle throughout", .still_ms = 800, .state = PROGRESS_IDLE,
		  .verdict = VERDICT_IDLE },
		{ "a longer task", .steps = 40, .task_ms = 3, .still_ms = 1000, .hangs = true,
		  .state = PROGRESS_STALLED, .verdict = VERDICT_UNKNOWN },
		{ "a hang", .steps = 40, .task_ms = 3, .still_ms = 3000, .hangs = true,
		  .state = PROGRESS_STUCK, .verdict = VERDICT_STUCK },
		{ "within one long kernel", .earlier_tasks = 1, .still_ms = 800,
		  .state = PROGRESS_STALLED, .verdict = VERDICT_UNKNOWN },
		{ "the end of one long kernel, and most of the next", .earlier_tasks = 1,
		  .task_ms = 100, .still_ms = 3900, .hangs = true, .state = PROGRESS_STALLED,
		  .verdict = VERDICT_UNKNOWN },
		{ "long kernels", .steps = 1, .task_ms = 1800, .still_ms = 1700, .hangs = true,
		  .state = PROGRESS_WORKING, .verdict = VERDICT_DEVICE_BOUND },
		{ "a peer's checkpoint", .steps = 40, .task_ms = 3, .still_ms = 4000, .hangs = true,
		  .is_rank = true, .state = PROGRESS_STALLED, .verdict = VERDICT_UNKNOWN },
		{ "a rank that timed out", .steps = 40, .task_ms = 3, .still_ms = 1100,
		  .hangs = true, .is_rank = true, .timed_out = true, .state = PROGRESS_STUCK,
		  .verdict = VERDICT_STUCK },
		{ "a rank that hung before, seen briefly", .earlier_tasks = 1, .still_ms = 1000,
		  .is_rank = true, .state = PROGRESS_STALLED, .verdict = VERDICT_UNKNOWN },
		{ "a rank that hung before, seen for long", .earlier_tasks = 1, .still_ms = 31000,
		  .is_rank = true, .state = PROGRESS_STUCK, .verdict = VERDICT_STUCK },
		{ "one long sync", .earlier_tasks = 500, .task_ms = 3, .still_ms = 1,
		  .state = PROGRESS_WORKING, .verdict = VERDICT_DEVICE_BOUND },
		{ "collectives, and unknown heads", .earlier_tasks = 500, .task_ms = 3,
		  .still_ms = 1, .calls_collective = true, .state = PROGRESS_WORKING,
		  .verdict = VERDICT_UNKNOWN },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(stories); i++)
		check(&stories[i]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_all_users_of_the_rule_agree),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
