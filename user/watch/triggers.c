/* Decides when a job is to be captured without anyone asking. */
#include "analysis/report/wording.h"
#include "analysis/support/text.h"
#include "user/cli/messages.h"
#include "user/watch/watcher.h"

/* A capture must see whole gaps to tell what they are. */
#define GAPS_IN_A_CAPTURE 3
#define LONGEST_CAPTURE_NS (30 * NS_PER_S)
/* After a false alarm; it doubles with each further one, up to about 17 hours. */
#define FIRST_DISTRUST_NS (60 * NS_PER_S)
#define MAX_DOUBLINGS 10

struct capture_order watcher_new_order(const struct watcher *watcher, enum trigger trigger)
{
	struct capture_order order = {
		.trigger = trigger,
		.folder = watcher->options.output,
		.limit_bytes = watcher->options.limit_bytes,
		.recorder = watcher->options.recorder,
		.steps_pipe = -1,
	};

	order.recorder.targets = (struct targets){ 0 };
	return order;
}

int order_add_suspect(struct capture_order *order, const struct live_job *live)
{
	if (order->suspect_count < MAX_SUSPECTS)
		order->suspects[order->suspect_count++] = live->pid;
	return VEC_PUSH(order->recorder.targets.pids, live->pid);
}

static struct sentence complaint(const struct watcher *watcher, enum trigger trigger,
				 const struct live_job *live)
{
	const struct watch_options *options = &watcher->options;
	const struct job_figures *figures = &live->figures;
	struct sentence why = { 0 };

	if (trigger == TRIGGER_STARVED)
		say(&why, "%s starved for %s of the time", options->keeps_probes ? "is" : "may be",
		    percent_words(figures->suspected).text);
	else if (trigger == TRIGGER_HANG)
		say(&why, "has finished none of its pending work for %s",
		    duration_words((double)(watcher->monitor.now_ns - live->flowed_ns)).text);
	else
		say(&why, "took %s for a step, %.1f times its median",
		    duration_words((double)live->slowest.active_ns).text, live->slowest_factor);
	return why;
}

/* A job may be known to be stuck sooner than --on-hang asks for. */
static bool has_hung(const struct watcher *watcher, const struct live_job *live)
{
	return live->figures.state == JOB_STUCK &&
	       live->figures.still_ns >= watcher->options.hang_ns;
}

static bool holds(const struct watcher *watcher, enum trigger trigger, const struct live_job *live)
{
	const struct watch_options *options = &watcher->options;

	if (trigger == TRIGGER_STARVED)
		return options->starved_share > 0 && live->figures.state == JOB_WORKING &&
		       live->figures.suspected >= options->starved_share &&
		       live->distrusted_until_ns <= watcher->monitor.now_ns;
	if (trigger == TRIGGER_HANG)
		return options->captures_hangs && has_hung(watcher, live) &&
		       live->captured_hang_ns != live->flowed_ns;
	return options->slow_factor > 0 && live->slowest_factor >= options->slow_factor;
}

/* The rank that suffers is often not the one at fault. */
static int add_peers(const struct monitor *monitor, struct capture_order *order)
{
	pid_list *pids = &order->recorder.targets.pids;
	bool is_distributed = false;
	int err = 0;

	VEC_FOR(pid, *pids)
		is_distributed |= job_rank(monitor_job(monitor, *pid)->job) >= 0;
	VEC_FOR(live, monitor->jobs) {
		if (!err && is_distributed && job_rank(live->job) >= 0 &&
		    !pid_list_has(pids, live->pid))
			err = VEC_PUSH(*pids, live->pid);
	}
	return err;
}

static int name_suspects(struct watcher *watcher, struct capture_order *order)
{
	int err = 0;

	VEC_FOR(live, watcher->monitor.jobs) {
		/* Ranks hang together, and are found so one after another. */
		if (order->trigger == TRIGGER_HANG &&
		    live->flowed_ns + watcher->options.hang_ns / 2 < watcher->monitor.now_ns &&
		    !has_hung(watcher, live))
			live->captured_hang_ns = live->flowed_ns;
		if (err || !holds(watcher, order->trigger, live))
			continue;
		progress("Capturing: %s %s.", word_job(live->job).text,
			 complaint(watcher, order->trigger, live).text);
		if (order->trigger == TRIGGER_HANG)
			live->captured_hang_ns = live->flowed_ns;
		if (order->trigger == TRIGGER_SLOW_STEP)
			order->slow_moment_ns = live->slowest.end_ns - live->slowest.active_ns / 2;
		if (order->trigger == TRIGGER_STARVED)
			order->duration_ns =
				MAX(order->duration_ns,
				    MIN(GAPS_IN_A_CAPTURE * live->figures.longest_gap_ns,
					LONGEST_CAPTURE_NS));
		err = order_add_suspect(order, live);
	}
	return err;
}

/* So that the report of the history knows that a timeout was reached. */
static void mark_hung_jobs(const struct watcher *watcher)
{
	VEC_FOR(live, watcher->monitor.jobs) {
		if (has_hung(watcher, live))
			journal_property(recorder_journal(watcher->monitor.feed->recorder),
					 live->pid, PROPERTY_SILENT, "1");
	}
}

static int capture(struct watcher *watcher, enum trigger trigger)
{
	struct capture_order order = watcher_new_order(watcher, trigger);
	struct monitor *monitor = &watcher->monitor;
	/* Only a recorder that stops tells what each thread is still waiting for. */
	bool ends_feed = trigger == TRIGGER_HANG && monitor->feed->history;
	int err;

	order.history = monitor->feed->history;
	order.duration_ns = watcher->options.capture_ns;
	if (trigger == TRIGGER_STARVED && !order.history)
		order.least_starved = watcher->options.starved_share;
	err = name_suspects(watcher, &order);
	if (!err)
		err = add_peers(monitor, &order);
	if (!err && ends_feed) {
		mark_hung_jobs(watcher);
		err = monitor_conclude_feed(monitor);
	}
	if (!err)
		capture_task_start(&watcher->tasks[trigger], &order, &watcher->counts);
	if (!err && ends_feed)
		err = monitor_restart_feed(monitor);
	VEC_FREE(order.recorder.targets.pids);
	watcher->cooling_until_ns[trigger] = monitor->now_ns + watcher->options.cool_down_ns;
	return err;
}

static void learn_about(struct live_job *live, bool is_starved, bool pauses, uint64_t now_ns)
{
	bool is_explained = pauses && live->long_gaps != GAPS_ARE_PAUSES;

	live->figures.suspected = 0;
	if (pauses)
		live->long_gaps = GAPS_ARE_PAUSES;
	else if (is_starved && live->long_gaps == GAPS_IN_DOUBT)
		live->long_gaps = GAPS_ARE_STARVATION;
	if (is_starved) {
		live->false_alarms = 0;
		return;
	}
	if (!is_explained)
		live->distrusted_until_ns =
			now_ns + (FIRST_DISTRUST_NS << MIN(live->false_alarms, MAX_DOUBLINGS));
	live->false_alarms += !is_explained;
	progress("False alarm: %s %s.", word_job(live->job).text,
		 is_explained ? "pauses for lack of work; its long gaps no longer count"
			      : "was not starved when it was captured");
}

static void learn(struct watcher *watcher, const struct capture_outcome *outcome)
{
	for (size_t i = 0; i < outcome->suspect_count; i++) {
		struct live_job *live = monitor_job(&watcher->monitor, outcome->suspects[i].pid);

		if (live)
			learn_about(live, outcome->suspects[i].is_starved,
				    outcome->suspects[i].pauses, watcher->monitor.now_ns);
	}
	/* It must not keep a true alarm of another job waiting. */
	if (outcome->is_false_alarm)
		watcher->cooling_until_ns[TRIGGER_STARVED] = 0;
}

static bool is_due(const struct watcher *watcher, enum trigger trigger)
{
	if (watcher->tasks[trigger].child ||
	    watcher->monitor.now_ns < watcher->cooling_until_ns[trigger])
		return false;
	VEC_FOR(live, watcher->monitor.jobs) {
		if (holds(watcher, trigger, live))
			return true;
	}
	return false;
}

int triggers_poll(struct watcher *watcher)
{
	struct capture_outcome outcome;
	int err = 0;

	for (enum trigger trigger = 0; !err && trigger < TRIGGER_CONFIG; trigger++) {
		if (capture_task_reap(&watcher->tasks[trigger], &watcher->counts, &outcome) &&
		    trigger == TRIGGER_STARVED && !watcher->options.keeps_probes)
			learn(watcher, &outcome);
		if (is_due(watcher, trigger))
			err = capture(watcher, trigger);
	}
	/* By the end of a cool-down, a slow step has left the history. */
	VEC_FOR(live, watcher->monitor.jobs)
		live->slowest_factor = 0;
	return err;
}
