#include "user/record/step_filter.h"

#include "analysis/capture/backlog.h"
#include "analysis/capture/event_kinds.h"
#include "analysis/steps/stepper.h"
#include "analysis/support/text.h"
#include "analysis/trace/compact.h"
#include "analysis/trace/coverage.h"
#include "analysis/verdict/progress_state.h"
#include "user/record/lead_in.h"
#include "user/record/recorder.h"
#include "user/record/seen_steps.h"
#include "user/record/step_windows.h"

#define SEAL_NS (200 * NS_PER_MS)
/* How much of the past the odds are learnt from, and the least that they need. */
#define MEMORY_NS (4 * NS_PER_S)
#define LEARNING_NS (700 * NS_PER_MS)
/* Even a step of minutes shows layers within this time. */
#define NO_PERIOD_NS (15 * NS_PER_S)
/* Finding a job's queues among thousands may take this long. */
#define DISCOVERY_NS (1500 * NS_PER_MS)
/* Placing the probes may take this long. */
#define ARMING_NS (500 * NS_PER_MS)
/* While our start held a job up, its loader got ahead, so its next steps wait for nothing. */
#define CATCHING_UP_STEPS 3
#define CATCHING_UP_NS NS_PER_S
#define MAX_BACKLOG_BYTES (256U << 20)
/* Beyond MEMORY_NS, the trace holds this much for the sake of a long step: about 70 MB. */
#define MAX_HELD_EVENTS 1000000

/* So many cycles are stored once the stream has been released past `end_ns`. */
struct cycle_end {
	uint64_t end_ns, cycles;
};

struct kept_job {
	struct job *job;
	struct stepper *stepper;
	struct step_windows windows;
	uint64_t steps, kept, caught_up;
	uint64_t decided_ns, step_ns; /* the end of the last step, and its length */
	struct seen_steps seen;
	VEC(struct cycle_end) cycle_ends;
	uint64_t cycles, cycles_closed, cycles_stored;
	uint64_t working_since_ns, worked_ns, odds_ns, first_send_ns, sampled_since_ns;
	uint64_t silent_until_ns; /* it fell silent amid its schedule, and is kept up to then */
	bool is_whole; /* everything from `decided_ns` on is kept */
	bool is_finished; /* it has ended, or we have stopped waiting for its steps */
	bool timed_out; /* we stopped because of --idle-timeout */
	bool in_sweep, keeps_sweep;
};

struct step_filter {
	const struct step_filter_options *options;
	struct event_sink out;
	struct trace *trace;
	struct compaction compaction;
	struct backlog *backlog;
	VEC(struct kept_job) jobs;
	uint64_t now_ns, sealed_ns, released_ns, forgotten_ns;
	uint64_t idle_timeout_ns, settled_ns;
	uint64_t unheld_events; /* the count of events when the trace last held only its memory */
};

struct step_filter *step_filter_new(const struct step_filter_options *options,
				    uint64_t idle_timeout_ns, struct event_sink out)
{
	struct step_filter *filter = calloc(1, sizeof(*filter));

	if (!filter)
		return NULL;
	*filter = (struct step_filter){ .options = options,
					.idle_timeout_ns = idle_timeout_ns,
					.out = out,
					.trace = trace_new(),
					.backlog = backlog_new() };
	if (filter->trace && filter->backlog)
		return filter;
	step_filter_free(filter);
	return NULL;
}

static void kept_job_free(struct kept_job *kept)
{
	stepper_free(kept->stepper);
	VEC_FREE(kept->windows.list);
	VEC_FREE(kept->cycle_ends);
	seen_steps_free(&kept->seen);
}

void step_filter_free(struct step_filter *filter)
{
	if (!filter)
		return;
	VEC_FOR(kept, filter->jobs)
		kept_job_free(kept);
	VEC_FREE(filter->jobs);
	trace_free(filter->trace);
	backlog_free(filter->backlog);
	free(filter);
}

static int hold(void *context, const struct event *event, const void *data)
{
	struct step_filter *filter = context;
	int err = sink_take(trace_sink(filter->trace), event, data);

	return err ? err : sink_take(backlog_sink(filter->backlog), event, data);
}

struct event_sink step_filter_sink(struct step_filter *filter)
{
	return (struct event_sink){ hold, filter };
}

static bool wants(const struct kept_job *kept, const struct event *event)
{
	struct interval reach = event_reach(event);

	return ((kept->is_whole || reach.start_ns < kept->silent_until_ns) &&
		reach.end_ns >= kept->decided_ns) ||
	       step_windows_need(&kept->windows, event);
}

static bool is_kept(struct step_filter *filter, const struct event *event)
{
	bool by_any = false;

	if (event_is_lasting(event) || event->kind == EVENT_LOST || event->kind == EVENT_STEP ||
	    event->kind == EVENT_IDLE_ODDS || event->kind == EVENT_DEVICE_TIME)
		return true;
	for (size_t i = filter->jobs.count; i--;) {
		struct kept_job *kept = &filter->jobs.items[i];

		/* Workers and rivals matter to any job. */
		if (event->pid != kept->job->pid || event->kind == EVENT_CPU_RUN) {
			by_any = by_any || wants(kept, event);
			continue;
		}
		if (event->kind != EVENT_QUEUE)
			return wants(kept, event);
		/* Half a sweep could show a busy job as empty. */
		if (!kept->in_sweep)
			kept->keeps_sweep = wants(kept, event);
		kept->in_sweep = !(event->queue.flags & QUEUE_ENDS_SWEEP);
		return kept->keeps_sweep;
	}
	return by_any;
}

static int release(void *context, const struct event *event, const void *data)
{
	struct step_filter *filter = context;

	filter->released_ns = event->time_ns;
	return is_kept(filter, event) ? sink_take(filter->out, event, data) : 0;
}

static int keep_step(struct step_filter *filter, struct kept_job *kept, struct interval step)
{
	struct event event = { .kind = EVENT_STEP, .pid = kept->job->pid };

	event.step.start_ns = step.start_ns;
	event.step.end_ns = step.end_ns;
	event.step.index = filter->options->first_step + (int64_t)kept->steps;
	event.step.source = stepper_source(kept->stepper);
	kept->kept++;
	return step_windows_add(&kept->windows, kept->job, step)
		       ?: sink_take(backlog_sink(filter->backlog), &event, NULL);
}

static int store_odds(struct step_filter *filter, struct kept_job *kept)
{
	kept->odds_ns = filter->now_ns;
	return seen_steps_lend(kept->job, backlog_sink(filter->backlog));
}

static bool is_over(const struct step_filter *filter, const struct kept_job *kept)
{
	return kept->is_whole || schedule_is_over(&filter->options->schedule, kept->steps);
}

/*
 * A job that was running when we came has no step 0 of its own, so ours can be one that is sampled,
 * that our own start did not disturb, and in which a rank's device has got to the tasks that we saw
 * being sent.
 */
static bool came_too_early(const struct step_filter *filter, struct kept_job *kept,
			   struct interval step)
{
	const struct job *job = kept->job;
	uint64_t length_ns = step.end_ns - step.start_ns;
	uint64_t ready_ns = MAX(kept->sampled_since_ns, job->had_sent ? filter->settled_ns : 0);

	if (kept->steps)
		return false;
	if (step.start_ns + length_ns / 8 < ready_ns &&
	    kept->first_send_ns < job->probed_ns + length_ns)
		return true;
	if (job->had_sent && filter->settled_ns > job->attached_ns &&
	    step.start_ns < job->attached_ns + CATCHING_UP_NS &&
	    kept->caught_up++ < CATCHING_UP_STEPS)
		return true;
	return step.start_ns < job->probed_ns + MAX_LEAD_IN_NS &&
	       lead_in_hides_a_wait(job, step.start_ns);
}

/* Whether it is too soon to tell which steps came too early. */
static bool awaits_start(const struct step_filter *filter, const struct kept_job *kept)
{
	if (kept->job->had_sent && filter->now_ns < kept->job->attached_ns + START_UP_NS)
		return true;
	return kept->job->host_devices.count && !kept->sampled_since_ns &&
	       filter->now_ns < kept->job->attached_ns + DISCOVERY_NS;
}

static int schedule_step(struct step_filter *filter, struct kept_job *kept, struct interval step)
{
	enum step_action action = schedule_action(&filter->options->schedule, kept->steps);
	int err = 0;

	if (schedule_keeps(&filter->options->schedule, kept->steps))
		err = keep_step(filter, kept, step);
	if (!err && action == STEP_KEEP_AND_SAVE && kept->odds_ns + MEMORY_NS < filter->now_ns)
		err = store_odds(filter, kept);
	kept->cycles += action == STEP_KEEP_AND_SAVE;
	kept->decided_ns = step.end_ns;
	kept->steps++;
	return err;
}

/* A step that the probes came back too late for, or a deep one, gives its turn to the next. */
static bool is_unfit_to_keep(const struct step_filter *filter, const struct kept_job *kept,
			     struct interval step)
{
	return schedule_keeps(&filter->options->schedule, kept->steps) &&
	       (coverage_is_rationed(kept->job, SOURCE_SENDS, step) ||
		step.start_ns <
			(uint64_t)property_number(job_property(kept->job, PROPERTY_DEEP_UNTIL), 0));
}

static int take_steps(struct step_filter *filter, struct kept_job *kept)
{
	struct interval step;
	int err = 0;

	while (!err && stepper_take(kept->stepper, &step)) {
		if (came_too_early(filter, kept, step))
			continue;
		kept->step_ns = step.end_ns - step.start_ns;
		err = seen_steps_add(&kept->seen,
				     (struct kept_step){ step.start_ns, step.end_ns,
							 (int64_t)kept->steps,
							 stepper_source(kept->stepper) });
		if (!err && !is_over(filter, kept) && !is_unfit_to_keep(filter, kept, step))
			err = schedule_step(filter, kept, step);
	}
	return err;
}

/* A cycle is stored once the stream has passed all that we have added to it. */
static int close_cycles(const struct step_filter *filter, struct kept_job *kept)
{
	struct cycle_end end = { MAX(filter->trace->last_ns, kept->decided_ns + MARGIN_NS),
				 kept->cycles };

	if (kept->cycles_closed == kept->cycles)
		return 0;
	kept->cycles_closed = kept->cycles;
	return VEC_PUSH(kept->cycle_ends, end);
}

/* One job at a time, as the recorder's buffers fill meanwhile. */
static int store_seen_steps(struct step_filter *filter, struct journal *journal)
{
	VEC_FOR(kept, filter->jobs) {
		bool is_awaited = filter->options->has_awaited_cycles &&
				  kept->cycles > kept->cycles_closed && !is_over(filter, kept);

		if (seen_steps_are_due(&kept->seen, filter->now_ns, is_awaited))
			return seen_steps_store(&kept->seen, kept->job, journal)
				       ?: close_cycles(filter, kept);
	}
	return 0;
}

static int adopt_jobs(struct step_filter *filter)
{
	while (filter->jobs.count < filter->trace->jobs.count) {
		struct kept_job kept = { .job = filter->trace->jobs.items[filter->jobs.count] };

		kept.stepper = stepper_new(kept.job, filter->options->step_op);
		if (!kept.stepper || VEC_PUSH(filter->jobs, kept)) {
			stepper_free(kept.stepper);
			return -ENOMEM;
		}
	}
	return 0;
}

static bool has_ended(const struct kept_job *kept)
{
	return kept->job->exit_ns;
}

static bool is_silent_for(const struct step_filter *filter, const struct kept_job *kept,
			  uint64_t ns)
{
	return MAX(kept->worked_ns, kept->decided_ns) + ns <= filter->now_ns;
}

static bool has_timed_out(const struct step_filter *filter, const struct kept_job *kept)
{
	uint64_t timeout_ns = filter->idle_timeout_ns;

	return job_property(kept->job, PROPERTY_SILENT) ||
	       (timeout_ns && is_silent_for(filter, kept, timeout_ns));
}

static int finish_job(struct step_filter *filter, struct kept_job *kept)
{
	bool is_open = !is_over(filter, kept) && !kept->is_finished;
	bool was_finished = kept->is_finished;
	int err;

	kept->timed_out |= is_open && has_timed_out(filter, kept);
	/* Its last steps cannot tell whether it is idle or stuck now. */
	if (is_open && !has_ended(kept) &&
	    (kept->timed_out || is_silent_for(filter, kept, SHORTEST_HANG_NS)))
		kept->silent_until_ns = MAX(filter->now_ns, filter->trace->last_ns);
	kept->is_finished = true;
	err = was_finished ? 0 : stepper_finish(kept->stepper);
	if (!err)
		err = take_steps(filter, kept);
	kept->is_whole |= !kept->kept;
	return err;
}

static bool holds_up_others(const struct step_filter *filter, const struct kept_job *kept)
{
	if (!kept->worked_ns || !has_timed_out(filter, kept))
		return false;
	VEC_FOR(other, filter->jobs) {
		if (other->kept && is_over(filter, other))
			return true;
	}
	return false;
}

static bool has_waited_enough(const struct step_filter *filter, const struct kept_job *kept)
{
	uint64_t waited_ns =
		filter->now_ns - MIN(filter->now_ns, MAX(kept->working_since_ns, kept->decided_ns));

	if (backlog_bytes(filter->backlog) > MAX_BACKLOG_BYTES || holds_up_others(filter, kept))
		return true;
	return kept->working_since_ns &&
	       (waited_ns > filter->options->step_timeout_ns ||
		(waited_ns > NO_PERIOD_NS && stepper_sees_no_period(kept->stepper)));
}

static int poll_job(struct step_filter *filter, struct kept_job *kept)
{
	const struct job *job = kept->job;
	int err;

	step_windows_update(&kept->windows, job, filter->now_ns);
	if (job->submissions.count)
		kept->worked_ns = VEC_BACK(job->submissions).time_ns;
	if (coverage_is_rationed(job, SOURCE_SENDS,
				 (struct interval){ kept->worked_ns, filter->now_ns }))
		kept->worked_ns = MAX(kept->worked_ns, job->moved_ns);
	if (kept->is_finished)
		return 0;
	if (!kept->working_since_ns && (job->submissions.count || job->calls.count))
		kept->working_since_ns = filter->now_ns;
	if (!kept->first_send_ns && job->submissions.count)
		kept->first_send_ns = job->submissions.items[0].time_ns;
	if (!kept->sampled_since_ns && job->queue_samples.count)
		kept->sampled_since_ns = job->queue_samples.items[0].time_ns;
	err = stepper_poll(kept->stepper, filter->now_ns);
	if (!err && !awaits_start(filter, kept))
		err = take_steps(filter, kept);
	if (err || (is_over(filter, kept) && !has_ended(kept)))
		return err;
	return has_ended(kept) || has_waited_enough(filter, kept) ? finish_job(filter, kept) : 0;
}

/* Up to when no job can still want to keep anything. */
static uint64_t horizon_of(const struct step_filter *filter)
{
	uint64_t horizon_ns = filter->now_ns;

	VEC_FOR(kept, filter->jobs) {
		/* A silent job's last seconds tell whether it is idle or stuck. */
		uint64_t open_ns = kept->working_since_ns ? kept->decided_ns : filter->now_ns;
		uint64_t reach_ns =
			kept->working_since_ns ? step_windows_reach_ns(kept->job) : MEMORY_NS;

		if (kept->windows.open_ns)
			horizon_ns = MIN(horizon_ns, kept->windows.open_ns);
		if (!kept->is_finished && !is_over(filter, kept))
			horizon_ns = MIN(horizon_ns, open_ns - MIN(open_ns, reach_ns));
	}
	return horizon_ns;
}

/* Whether it has ended, and all that concerns it has been passed on. */
static bool is_history(const struct step_filter *filter, const struct kept_job *kept)
{
	return has_ended(kept) && kept->is_finished && !kept->seen.waiting &&
	       kept->job->exit_ns + MEMORY_NS < filter->released_ns;
}

/* A schedule with an end still needs its ended jobs, to tell whether it is done. */
static int drop_ended_jobs(struct step_filter *filter)
{
	size_t left = 0;
	int err = 0;

	VEC_FOR(kept, filter->jobs) {
		if (filter->options->schedule.repeat || !is_history(filter, kept)) {
			filter->jobs.items[left++] = *kept;
			continue;
		}
		kept_job_free(kept);
		err = err ?: trace_drop_job(filter->trace, kept->job);
	}
	filter->jobs.count = left;
	return err;
}

static int forget(struct step_filter *filter, const struct journal *journal)
{
	uint64_t before_ns = filter->forgotten_ns = filter->now_ns - MEMORY_NS;

	VEC_FOR(kept, filter->jobs)
		before_ns =
			MIN(before_ns,
			    seen_steps_need_from(&kept->seen, kept->job,
						 kept->is_finished ? 0 : kept->working_since_ns));
	if (filter->trace->events > filter->unheld_events + MAX_HELD_EVENTS)
		before_ns = filter->forgotten_ns;
	if (before_ns == filter->forgotten_ns)
		filter->unheld_events = filter->trace->events;
	trace_forget(filter->trace, before_ns);
	VEC_FOR(kept, filter->jobs)
		step_windows_drop_old(&kept->windows, filter->released_ns);
	return drop_ended_jobs(filter)
		       ?: journal_compact(journal, filter->trace, &filter->compaction);
}

static void count_stored_cycles(const struct step_filter *filter, struct kept_job *kept)
{
	size_t stored = VEC_COUNT_UNTIL(kept->cycle_ends, end_ns,
					filter->released_ns - MIN(filter->released_ns, 1));

	if (stored)
		kept->cycles_stored = kept->cycle_ends.items[stored - 1].cycles;
	VEC_DROP_FRONT(kept->cycle_ends, stored);
}

int step_filter_poll(struct step_filter *filter, struct journal *journal, uint64_t settled_ns)
{
	uint64_t now_ns = filter->now_ns = journal->now_ns;
	int err = adopt_jobs(filter);

	filter->settled_ns = settled_ns;
	VEC_FOR(kept, filter->jobs)
		err = err ?: poll_job(filter, kept);
	err = err ?: store_seen_steps(filter, journal);
	if (!err && now_ns >= filter->sealed_ns + SEAL_NS) {
		filter->sealed_ns = now_ns;
		err = backlog_seal(filter->backlog);
	}
	if (!err && now_ns >= filter->forgotten_ns + MEMORY_NS + NS_PER_S)
		err = forget(filter, journal);
	if (!err)
		err = backlog_release(filter->backlog, horizon_of(filter),
				      (struct event_sink){ release, filter });
	VEC_FOR(kept, filter->jobs)
		count_stored_cycles(filter, kept);
	return err;
}

void step_filter_mark_silent(const struct step_filter *filter, struct journal *journal)
{
	VEC_FOR(kept, filter->jobs) {
		if (kept->timed_out && !has_ended(kept) && kept->worked_ns <= kept->silent_until_ns)
			journal_property(journal, kept->job->pid, PROPERTY_SILENT, "1");
	}
}

int step_filter_finish(struct step_filter *filter, struct journal *journal)
{
	int err = adopt_jobs(filter);

	VEC_FOR(kept, filter->jobs) {
		step_windows_update(&kept->windows, kept->job, filter->now_ns);
		if (!err)
			err = finish_job(filter, kept);
		if (!err && kept->kept &&
		    VEC_BACK(kept->windows.list).end_ns + MEMORY_NS > filter->now_ns)
			err = store_odds(filter, kept);
		if (!err)
			err = seen_steps_store(&kept->seen, kept->job, journal);
	}
	if (!err)
		err = backlog_seal(filter->backlog);
	return err ? err
		   : backlog_release(filter->backlog, UINT64_MAX,
				     (struct event_sink){ release, filter });
}

/* Until a job's steps are known, any of them may be one to keep. */
static bool needs_full_depth(const struct step_filter *filter, const struct kept_job *kept)
{
	uint64_t ahead = kept->step_ns ? 2 + ARMING_NS / kept->step_ns : 0;

	if (kept->is_finished || is_over(filter, kept))
		return false;
	if (uses_collectives(kept->job) && kept->step_ns)
		ahead += MAX_LEAD_IN_NS / kept->step_ns;
	for (uint64_t step = kept->steps; step < kept->steps + ahead; step++) {
		if (schedule_keeps(&filter->options->schedule, step))
			return true;
	}
	return !ahead;
}

struct step_filter_status step_filter_status(const struct step_filter *filter)
{
	struct step_filter_status status = { .is_done = true,
					     .steps = UINT64_MAX,
					     .cycles = UINT64_MAX };

	VEC_FOR(kept, filter->jobs) {
		if (!kept->working_since_ns)
			continue;
		if (!kept->is_finished)
			status.cycles = MIN(status.cycles, kept->cycles_stored);
		status.needs_full_depth |= needs_full_depth(filter, kept);
		status.is_done &= (kept->is_finished || is_over(filter, kept)) &&
				  !kept->windows.open_ns &&
				  filter->now_ns > MAX(kept->working_since_ns + LEARNING_NS,
						       kept->decided_ns + MARGIN_NS);
		if (kept->steps < status.steps) {
			status.steps = kept->steps;
			status.kept = kept->kept;
			status.doubt = kept->steps ? NULL : stepper_doubt(kept->stepper);
		}
	}
	if (status.steps == UINT64_MAX)
		return (struct step_filter_status){ 0 };
	if (status.cycles == UINT64_MAX)
		status.cycles = 0;
	return status;
}

void step_filter_cycle_steps(const struct step_filter_options *options, uint64_t cycle,
			     int64_t *first, int64_t *last)
{
	const struct schedule *schedule = &options->schedule;
	uint64_t length = (uint64_t)schedule->wait + schedule->warmup + schedule->active;

	*last = options->first_step + (int64_t)(schedule->skip_first + (cycle + 1) * length - 1 -
						(schedule->skip_first_wait ? schedule->wait : 0));
	*first = *last - schedule->active + 1;
}
