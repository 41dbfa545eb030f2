#include "user/monitor/live_job.h"

#include <math.h>
#include <stdio.h>

#include "analysis/report/wording.h"
#include "analysis/support/statistics.h"
#include "analysis/support/text.h"
#include "analysis/trace/coverage.h"
#include "analysis/verdict/analyser.h"
#include "analysis/verdict/progress_state.h"

/* Queues that were last read longer ago say nothing of the present. */
#define STALE_NS (3 * NS_PER_S)
/* So that a sudden change need not outweigh a whole window of health. */
#define RECENT_NS (3 * NS_PER_S)
#define FEWEST_SAMPLES 20
#define FEWEST_STEPS 5
#define REMEMBERED_STEPS 64
/* A pause is known by the steps around it, so a step waits this long for those after it. */
#define COMPARE_AFTER_NS (300 * NS_PER_MS)
/* No shorter step can hold a pause. */
#define PAUSE_STEPS 10

const char *job_state_name(enum job_state state)
{
	static const char *const names[] = { "unknown", "working", "idle", "stuck" };

	return names[state];
}

void live_job_free(struct live_job *live)
{
	stepper_free(live->stepper);
	VEC_FREE(live->steps);
}

static struct job_figures no_figures(void)
{
	return (struct job_figures){ .starved = share_of(0, 0),
				     .paused = NAN,
				     .submissions_per_s = NAN,
				     .step_ns = NAN,
				     .first_cause = CAUSES };
}

int live_job_follow(struct live_job *live, struct job *job, bool finds_steps)
{
	if (!live->assessed_ns) {
		live->flowed_ns = live->assessed_ns = job->attached_ns;
		live->figures = no_figures();
	}
	live->job = job;
	stepper_free(live->stepper);
	live->stepper = finds_steps ? stepper_new(job, NULL) : NULL;
	return finds_steps && !live->stepper ? -ENOMEM : 0;
}

/* A new feed leaves a hole where it takes over, and the count must go on rightly. */
static int add_step(struct live_job *live, struct interval step)
{
	const struct live_step *last = VEC_LAST(live->steps);
	uint64_t length_ns = step.end_ns - step.start_ns;

	if (last && step.start_ns + length_ns / 2 < last->end_ns)
		return 0;
	if (last && step.start_ns > last->end_ns && live->figures.step_ns > 0)
		live->step_count +=
			llround((double)(step.start_ns - last->end_ns) / live->figures.step_ns);
	return VEC_PUSH(live->steps,
			(struct live_step){ .index = live->step_count++,
					    .start_ns = MAX(step.start_ns, last ? last->end_ns : 0),
					    .end_ns = step.end_ns,
					    .active_ns = length_ns });
}

int live_job_take_steps(struct live_job *live, uint64_t now_ns)
{
	int err = live->stepper ? stepper_poll(live->stepper, now_ns) : 0;
	struct interval step;

	while (!err && live->stepper && stepper_take(live->stepper, &step))
		err = add_step(live, step);
	return err;
}

static struct progress_facts facts_now(const struct live_job *live, const struct pulse *pulse,
				       uint64_t now_ns)
{
	struct progress_facts facts = {
		.work = pulse->sampled_ns + STALE_NS > now_ns ? pulse->work : WORK_UNKNOWN,
		.has_progressed = live->progressed_ns,
		.longest_task_ns = live->longest_task_ns,
		.has_peers = job_has_peers(live->job),
	};
	uint64_t seen_ns = facts.work == WORK_UNKNOWN ? now_ns : pulse->sampled_ns;
	/* The host may go on sending to a device that has hung. */
	uint64_t since_ns = facts.work == WORK_PENDING ? live->flowed_ns
						       : live->progressed_ns ?: live->job->attached_ns;

	facts.still_ns = seen_ns - MIN(seen_ns, since_ns);
	VEC_FOR(step, live->steps)
		facts.longest_step_ns = MAX(facts.longest_step_ns, step->active_ns);
	return facts;
}

static void judge_state(struct live_job *live, const struct pulse *pulse, uint64_t now_ns,
			uint64_t hang_ns)
{
	static const enum job_state states[] = {
		[PROGRESS_UNKNOWN] = JOB_UNKNOWN, [PROGRESS_WORKING] = JOB_WORKING,
		[PROGRESS_STALLED] = JOB_UNKNOWN, [PROGRESS_IDLE] = JOB_IDLE,
		[PROGRESS_STUCK] = JOB_STUCK,
	};
	struct job_figures *figures = &live->figures;
	const struct job *job = live->job;
	struct progress_facts facts;

	live->progressed_ns = MAX(live->progressed_ns, MAX(job->moved_ns, job->last_send_ns));
	live->worked_ns = MAX(MAX(live->worked_ns, pulse->worked_ns), job->last_send_ns);
	live->flowed_ns = MAX(live->flowed_ns, pulse->flowed_ns);
	live->longest_task_ns = MAX(live->longest_task_ns, job->longest_task_ns);
	if (live->has_ended)
		return;
	facts = facts_now(live, pulse, now_ns);
	figures->progress = progress_judge(&facts, hang_ns);
	figures->still_ns = facts.still_ns;
	/* A gap with nothing pending is starvation, which is part of a job's work. */
	figures->state = figures->progress == PROGRESS_STALLED && facts.work == WORK_NONE
				 ? JOB_WORKING
				 : states[figures->progress];
}

static struct share suspected_share(const struct live_job *live, const struct pulse *pulse)
{
	size_t gaps = pulse->in_short_gaps +
		      (live->long_gaps == GAPS_ARE_PAUSES ? 0 : pulse->in_long_gaps);

	return pulse->busy + gaps < FEWEST_SAMPLES ? share_of(0, 0)
						   : share_of(gaps, pulse->busy + gaps);
}

static int assess_queues(struct live_job *live, const struct pulse *pulse, struct interval window)
{
	struct job_figures *figures = &live->figures;
	struct share suspected = suspected_share(live, pulse);
	size_t working = pulse->busy + pulse->in_short_gaps;
	struct pulse recent;
	int err = pulse_take(live->job, window.end_ns - RECENT_NS, &recent);

	figures->source = BASIS_QUEUE;
	figures->submissions_per_s = pulse->entries_per_s;
	figures->longest_gap_ns = pulse->longest_gap_ns;
	figures->starved = suspected;
	figures->paused = isnan(suspected.estimate) ? NAN : 0;
	if (live->long_gaps != GAPS_ARE_STARVATION && pulse->in_long_gaps) {
		figures->paused =
			share_of(pulse->in_long_gaps, working + pulse->in_long_gaps).estimate;
		figures->starved = share_of(pulse->in_short_gaps, working);
		figures->starved.high = fmax(figures->starved.high, suspected.high);
	}
	/* Over a whole window, the estimate is as good as it gets. */
	figures->suspected =
		fmax(live->job->attached_ns < window.start_ns ? suspected.estimate : suspected.low,
		     suspected_share(live, &recent).low);
	return err;
}

/* Handing the analysis our steps spares it from finding them again. */
static int lend_steps(struct live_job *live)
{
	struct job *job = live->job;
	uint64_t first_ns = MAX(job->trace->first_ns, job->attached_ns);

	VEC_FOR(step, live->steps) {
		struct kept_step kept = { MAX(step->start_ns, first_ns), step->end_ns, step->index,
					  stepper_source(live->stepper) };

		if (kept.end_ns > kept.start_ns &&
		    (kept.start_ns == step->start_ns || step->index >= live->compared_steps) &&
		    VEC_PUSH(job->kept_steps, kept))
			return -ENOMEM;
	}
	return 0;
}

static void measure_steps(struct live_job *live, const struct findings *findings)
{
	for (size_t i = 0; i < live->job->kept_steps.count; i++) {
		const struct step *found = &findings->steps.items[i];
		uint64_t active_ns = step_active_ns(found);
		struct live_step *step =
			&live->steps.items[VEC_COUNT_UNTIL(live->steps, end_ns, found->end_ns) - 1];

		/* What lies before the window counts, unless the step was seen to hold a pause. */
		if (active_ns < found->end_ns - live->job->kept_steps.items[i].start_ns)
			step->active_ns = active_ns;
		step->is_measured = true;
		step->is_usual_for_kind = findings->kinds.count > 1 && !found->slow;
	}
}

static void copy_findings(struct job_figures *figures, const struct findings *findings)
{
	double active_ns = (double)findings->active_ns;

	if (!findings->active_ns)
		return;
	figures->starved = (struct share){ findings->starved_fraction, findings->starved_low,
					   findings->starved_high };
	figures->source = findings->basis;
	figures->suspected = findings->active_ns >= NS_PER_S ? findings->starved_low : 0;
	figures->paused = (double)findings->no_work_ns / (active_ns + (double)findings->no_work_ns);
	/* Whether it has stopped is judged from more than this window. */
	if (findings->verdict != VERDICT_IDLE && findings->verdict != VERDICT_STUCK)
		figures->verdict = findings->verdict;
	VEC_FOR(total, findings->causes)
		figures->starved_by_cause[total->cause] = (double)total->ns / active_ns;
	if (!findings->causes.count)
		return;
	figures->first_cause = findings->causes.items[0].cause;
	snprintf(figures->culprit, sizeof(figures->culprit), "%.*s", CULPRIT_SIZE - 1,
		 word_culprit(findings, figures->first_cause).text);
	text_trim_partial(figures->culprit);
}

static int assess_probes(struct live_job *live, const struct pulse *pulse, struct interval window)
{
	struct job *job = live->job;
	uint64_t first_ns = MAX(window.start_ns, job->attached_ns);
	size_t sent = job->submissions.count - VEC_COUNT_UNTIL(job->submissions, time_ns, first_ns);
	struct findings *findings = NULL;
	int err = lend_steps(live);

	live->figures.submissions_per_s =
		coverage_gap_in(job, SOURCE_SENDS, window) || first_ns >= window.end_ns
			? pulse->entries_per_s
			: (double)sent * NS_PER_S / (double)(window.end_ns - first_ns);
	if (!err)
		err = findings_make(job, &(struct findings_options){ 0 }, &findings);
	if (!err) {
		measure_steps(live, findings);
		copy_findings(&live->figures, findings);
	}
	findings_free(findings);
	job->kept_steps.count = 0;
	return err;
}

static int compare_steps(struct live_job *live, struct interval window)
{
	number_list lengths = { 0 };
	size_t old = VEC_COUNT_UNTIL(live->steps, end_ns, window.start_ns);
	double median_ns;

	if (!live->steps.count)
		return 0;
	if (VEC_RESERVE(lengths, live->steps.count))
		return -ENOMEM;
	VEC_FOR(step, live->steps)
		lengths.items[lengths.count++] = (double)step->active_ns;
	median_ns = live->figures.step_ns = quantile(&lengths, 0.5);
	VEC_FREE(lengths);
	VEC_FOR(step, live->steps) {
		double factor = (double)step->active_ns / median_ns;

		if (step->index < live->compared_steps ||
		    (step->end_ns + COMPARE_AFTER_NS > window.end_ns && !live->has_ended))
			continue;
		live->compared_steps = step->index + 1;
		/* A job's first steps compile and allocate, and have nothing to be held against. */
		if (step->index >= FEWEST_STEPS && factor > live->slowest_factor &&
		    !step->is_usual_for_kind && (step->is_measured || factor < PAUSE_STEPS)) {
			live->slowest = *step;
			live->slowest_factor = factor;
		}
	}
	VEC_DROP_FRONT(live->steps,
		       MIN(old, live->steps.count - MIN(live->steps.count, REMEMBERED_STEPS)));
	return 0;
}

int live_job_assess(struct live_job *live, struct interval window, uint64_t hang_ns)
{
	struct pulse pulse;
	int err = pulse_take(live->job, window.start_ns, &pulse);

	live->assessed_ns = window.end_ns;
	live->figures = no_figures();
	judge_state(live, &pulse, window.end_ns, hang_ns);
	if (!err)
		err = live->stepper ? assess_probes(live, &pulse, window)
				    : assess_queues(live, &pulse, window);
	return err ? err : compare_steps(live, window);
}
