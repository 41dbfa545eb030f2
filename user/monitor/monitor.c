#include "user/monitor/monitor.h"

#include <time.h>

#include "user/record/devices.h"

/* The figures cover this much; with probes, two steps if that is more. */
#define RESTING_WINDOW_NS (10 * NS_PER_S)
#define PROBING_WINDOW_NS (4 * NS_PER_S)
/* Also how far back the start of a gap is known without probes. */
#define MAX_WINDOW_NS (30 * NS_PER_S)
#define HISTORY_STEPS 4
#define TIDY_NS NS_PER_S
/* Assessing may take a fifth of the time, so that the probes' buffers are emptied in between. */
#define REST_FACTOR 4

static bool has_probes(const struct monitor *monitor)
{
	return !monitor->options->recorder.skips_probes;
}

static uint64_t before(const struct monitor *monitor, uint64_t ns)
{
	return monitor->now_ns - MIN(monitor->now_ns, ns);
}

/* Of the job that has the longest; 0 without steps. */
static uint64_t longest_step_ns(const struct monitor *monitor)
{
	uint64_t longest_ns = 0;

	VEC_FOR(live, monitor->jobs) {
		if (live->figures.step_ns > (double)longest_ns)
			longest_ns = (uint64_t)live->figures.step_ns;
	}
	return longest_ns;
}

static uint64_t window_ns(const struct monitor *monitor)
{
	if (!has_probes(monitor))
		return RESTING_WINDOW_NS;
	return MIN(MAX(PROBING_WINDOW_NS, 2 * longest_step_ns(monitor)), MAX_WINDOW_NS);
}

struct live_job *monitor_job(const struct monitor *monitor, pid_t pid)
{
	VEC_FOR(live, monitor->jobs) {
		if (live->pid == pid)
			return live;
	}
	return NULL;
}

static bool is_running(pid_t pid, uint64_t *start_time)
{
	struct process_status status;

	if (process_status_read(pid, &status) || status.ended)
		return false;
	*start_time = status.start_time;
	return true;
}

static int drop_from_trace(struct monitor *monitor, struct job *job)
{
	monitor->adopted -= job != NULL;
	return job ? trace_drop_job(monitor->feed->trace, job) : 0;
}

static int remove_job(struct monitor *monitor, struct live_job *live)
{
	struct job *job = live->job;

	live_job_free(live);
	memmove(live, live + 1, (char *)VEC_LAST(monitor->jobs) - (char *)live);
	monitor->jobs.count--;
	return drop_from_trace(monitor, job);
}

static int adopt(struct monitor *monitor, struct job *job)
{
	struct live_job *live = monitor_job(monitor, (pid_t)job->pid);
	uint64_t start_time;

	if (!is_running((pid_t)job->pid, &start_time))
		return drop_from_trace(monitor, job);
	if (live && live->start_time == start_time)
		return drop_from_trace(monitor, live->job)
			       ?: live_job_follow(live, job, has_probes(monitor));
	if ((live && remove_job(monitor, live)) ||
	    VEC_PUSH(monitor->jobs,
		     (struct live_job){ .pid = (pid_t)job->pid, .start_time = start_time }))
		return -ENOMEM;
	return live_job_follow(&VEC_BACK(monitor->jobs), job, has_probes(monitor));
}

static int adopt_jobs(struct monitor *monitor)
{
	const struct trace *trace = monitor->feed->trace;
	int err = 0;

	while (!err && monitor->adopted < trace->jobs.count)
		err = adopt(monitor, trace->jobs.items[monitor->adopted++]);
	return err;
}

static int remove_ended_jobs(struct monitor *monitor)
{
	int err = 0;

	for (size_t i = monitor->jobs.count; !err && i--;) {
		if (!monitor->jobs.items[i].job || monitor->jobs.items[i].has_ended)
			err = remove_job(monitor, &monitor->jobs.items[i]);
	}
	return err;
}

static int assess(const struct monitor *monitor, struct live_job *live)
{
	struct interval window = { before(monitor, window_ns(monitor)), monitor->now_ns };

	return live_job_assess(live, window, monitor->options->hang_ns);
}

/* A stall just before its end must still be noticed. */
static int find_ended_jobs(struct monitor *monitor)
{
	int err = 0;

	VEC_FOR(live, monitor->jobs) {
		uint64_t start_time;

		live->has_ended =
			!is_running(live->pid, &start_time) || start_time != live->start_time;
		if (!err && live->has_ended && monitor->options->history_ns)
			err = assess(monitor, live);
	}
	return err;
}

static int start_feed(struct monitor *monitor, struct feed **out)
{
	return feed_start(&monitor->options->recorder, monitor->options->history_ns, out);
}

/* What led up to a hang or a long step must still be there when it is noticed. */
static uint64_t history_start_ns(const struct monitor *monitor)
{
	uint64_t start_ns = before(monitor, HISTORY_STEPS * longest_step_ns(monitor));

	VEC_FOR(live, monitor->jobs) {
		size_t compared = live->steps.count;

		while (compared && live->steps.items[compared - 1].index >= live->compared_steps)
			compared--;
		if (compared &&
		    live->steps.items[compared - 1].end_ns > before(monitor, MAX_WINDOW_NS))
			start_ns = MIN(start_ns, live->steps.items[compared - 1].end_ns);
		if (live->figures.state != JOB_IDLE && live->job->queue_samples.count &&
		    live->figures.still_ns < monitor->options->hang_ns + TIDY_NS)
			start_ns = MIN(start_ns, live->flowed_ns);
	}
	return start_ns - MIN(start_ns, monitor->options->history_ns);
}

static int tidy(struct monitor *monitor)
{
	uint64_t kept_ns = has_probes(monitor) ? window_ns(monitor) : MAX_WINDOW_NS;

	monitor->tidied_ns = monitor->now_ns;
	return feed_forget(monitor->feed, before(monitor, kept_ns)) ?: find_ended_jobs(monitor);
}

static struct live_job *stalest_job(const struct monitor *monitor)
{
	struct live_job *stalest = NULL;

	VEC_FOR(live, monitor->jobs) {
		if (live->assessed_ns <= before(monitor, monitor->options->assess_ns) &&
		    (!stalest || live->assessed_ns < stalest->assessed_ns))
			stalest = live;
	}
	return stalest;
}

static int assess_due_jobs(struct monitor *monitor)
{
	struct live_job *live;
	int err = 0;

	while (!err && monitor->rest_until_ns <= monitor->now_ns && (live = stalest_job(monitor))) {
		uint64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

		err = assess(monitor, live);
		if (has_probes(monitor))
			monitor->rest_until_ns =
				monotonic_ns() +
				REST_FACTOR * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns);
	}
	return err;
}

static int hold_devices_for_jobs(struct monitor *monitor)
{
	const struct counter_options *counters = &monitor->options->recorder.counters;
	bool releases = monitor->holds_devices && !monitor->jobs.count;

	if (!counters->starts_released)
		return 0;
	monitor->holds_devices = monitor->jobs.count;
	recorder_hold_devices(monitor->feed->recorder, monitor->holds_devices);
	if (!releases || !counter_options_need_channels(counters) || !monitor_has_targets(monitor))
		return 0;
	/* A feed could not tell the channels' next run from their last. */
	return monitor_restart_feed(monitor);
}

int monitor_start(struct monitor *monitor, const struct monitor_options *options)
{
	int err;

	*monitor = (struct monitor){ .options = options };
	err = start_feed(monitor, &monitor->feed);
	if (err)
		return err;
	monitor->now_ns = feed_now(monitor->feed);
	return adopt_jobs(monitor) ?: hold_devices_for_jobs(monitor);
}

void monitor_free(struct monitor *monitor)
{
	VEC_FOR(live, monitor->jobs)
		live_job_free(live);
	VEC_FREE(monitor->jobs);
	feed_free(monitor->feed);
}

int monitor_tick(struct monitor *monitor)
{
	int err = remove_ended_jobs(monitor) ?: hold_devices_for_jobs(monitor);
	struct feed *feed;

	feed = monitor->feed;
	if (!err)
		err = recorder_tick(feed->recorder);
	monitor->now_ns = feed_now(feed);
	if (!err)
		err = adopt_jobs(monitor);
	VEC_FOR(live, monitor->jobs) {
		if (!err)
			err = live_job_take_steps(live, monitor->now_ns);
	}
	if (!err)
		err = assess_due_jobs(monitor);
	if (!err && feed->history)
		err = lookback_trim(feed->history, history_start_ns(monitor));
	return err || monitor->tidied_ns > before(monitor, TIDY_NS) ? err : tidy(monitor);
}

int monitor_conclude_feed(struct monitor *monitor)
{
	return recorder_stop(monitor->feed->recorder, ENDED_BY_DURATION);
}

int monitor_restart_feed(struct monitor *monitor)
{
	struct feed *old = monitor->feed;
	int err = start_feed(monitor, &monitor->feed);

	if (err)
		return err;
	monitor->lost_before += old->trace->lost_events;
	monitor->adopted = 0;
	VEC_FOR(live, monitor->jobs)
		live->job = NULL;
	err = adopt_jobs(monitor) ?: remove_ended_jobs(monitor);
	feed_free(old);
	return err;
}

bool monitor_has_targets(const struct monitor *monitor)
{
	return monitor->jobs.count || recorder_status(monitor->feed->recorder).has_targets;
}

uint64_t monitor_lost_events(const struct monitor *monitor)
{
	return monitor->lost_before + monitor->feed->trace->lost_events;
}
