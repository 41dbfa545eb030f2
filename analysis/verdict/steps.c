/* Chooses the steps and the time that a job's figures cover, and compares the steps. */
#include <math.h>

#include "analysis/support/statistics.h"
#include "analysis/verdict/findings.h"

#define PAUSE_STEPS 10
#define DEFAULT_PAUSE_NS (100 * NS_PER_MS)
#define WINDOWS 10
#define SLOW_FACTOR 1.3
#define SLOW_DEVIATIONS 6

static int add_step(struct findings *findings, int64_t index, struct interval extent)
{
	return VEC_PUSH(findings->steps, (struct step){ .index = index,
							.start_ns = extent.start_ns,
							.end_ns = extent.end_ns });
}

static int find_steps(struct findings *findings, const char *step_op)
{
	const struct trace *trace = findings->job->trace;
	struct stepper *stepper = stepper_new(
		findings->job, step_op ? step_op : trace_property(trace, PROPERTY_STEP_OP));
	int64_t index = property_number(trace_property(trace, PROPERTY_FIRST_STEP), 0) % INT32_MAX;
	int err = stepper ? stepper_finish(stepper) : -ENOMEM;
	struct interval step;

	while (!err && stepper_take(stepper, &step))
		err = add_step(findings, index++, step);
	if (!err)
		findings->step_source = stepper_source(stepper);
	if (!err && stepper_doubt(stepper) && findings->job->submissions.count)
		err = notes_add(&findings->notes, "%s", stepper_doubt(stepper));
	stepper_free(stepper);
	return err;
}

/* From the first submission to the last activity. */
static struct interval whole_run(const struct findings *findings)
{
	const struct job *job = findings->job;
	struct interval run = { 0, 0 };

	if (job->submissions.count)
		run = (struct interval){ job->submissions.items[0].time_ns,
					 VEC_LAST(job->submissions)->time_ns };
	else if (job->queue_samples.count && findings->starvation.last_movement_ns)
		run = (struct interval){ job->queue_samples.items[0].time_ns, 0 };
	VEC_FOR(call, job->calls) {
		if (!run.start_ns)
			run.start_ns = call->start_ns;
		if (!call->open)
			run.end_ns = MAX(run.end_ns, call->end_ns);
	}
	run.end_ns = MAX(MAX(run.end_ns, findings->starvation.last_movement_ns), run.start_ns);
	return run;
}

static int cover_run(struct findings *findings)
{
	struct interval run = whole_run(findings);
	uint64_t length_ns;
	int err;

	/* So that the first submission lies inside (start, end]. */
	run.start_ns -= run.start_ns > 0;
	if (findings->steps.count) {
		run.start_ns = MIN(run.start_ns, findings->steps.items[0].start_ns);
		run.end_ns = MAX(run.end_ns, VEC_LAST(findings->steps)->end_ns);
	}
	err = intervals_add(&findings->covered, run);
	length_ns = (run.end_ns - run.start_ns) / WINDOWS + 1;
	for (int i = 0; !err && findings->step_source == STEPS_NONE && i < WINDOWS; i++) {
		uint64_t start_ns = run.start_ns + i * length_ns;

		if (start_ns < run.end_ns)
			err = add_step(findings, i,
				       (struct interval){ start_ns,
							  MIN(start_ns + length_ns, run.end_ns) });
	}
	return err;
}

static void select_steps(struct findings *findings, const struct findings_options *options)
{
	size_t kept = 0;

	VEC_FOR(step, findings->steps) {
		if (step->index >= options->first_step && step->index <= options->last_step)
			findings->steps.items[kept++] = *step;
	}
	findings->steps.count = kept;
}

/*
 * A server's step may be a whole request with the pause before it. So the yardstick for a pause
 * is also the usual time from one sync or replay to the next, if that is shorter.
 */
static int measure_pause(struct findings *findings)
{
	number_list lengths = { 0 };
	double yardstick_ns = INFINITY;
	uint64_t previous_ns = 0;
	int err = 0;

	VEC_FOR(step, findings->steps) {
		if (!err && findings->step_source != STEPS_NONE)
			err = VEC_PUSH(lengths, (double)(step->end_ns - step->start_ns));
	}
	if (lengths.count)
		yardstick_ns = quantile(&lengths, 0.5);
	lengths.count = 0;
	VEC_FOR(call, findings->job->calls) {
		if (!call_is_sync(call->code) && call->code != CALL_REPLAY)
			continue;
		if (!err && previous_ns)
			err = VEC_PUSH(lengths, (double)(call->end_ns - previous_ns));
		previous_ns = call->end_ns;
	}
	if (lengths.count >= PAUSE_STEPS)
		yardstick_ns = MIN(yardstick_ns, quantile(&lengths, 0.75));
	findings->pause_ns =
		isinf(yardstick_ns) ? DEFAULT_PAUSE_NS : (uint64_t)(PAUSE_STEPS * yardstick_ns);
	VEC_FREE(lengths);
	return err;
}

int findings_cut_steps(struct findings *findings, const struct findings_options *options)
{
	const struct job *job = findings->job;
	int err = job->kept_steps.count ? 0 : find_steps(findings, options->step_op);

	if (job->kept_steps.count && options->step_op)
		err = notes_add(&findings->notes,
				"--step-op is not applied, as a schedule cut this capture's steps "
				"while recording. Give it to `record`.");
	VEC_FOR(kept, job->kept_steps) {
		findings->step_source = kept->source <= STEPS_OPERATOR && kept->source
						? kept->source
						: STEPS_INFERRED;
		if (!err)
			err = add_step(findings, kept->index,
				       (struct interval){ kept->start_ns, kept->end_ns });
	}
	if (!err)
		err = measure_pause(findings);
	if (err || (!job->kept_steps.count && !options->selects_steps))
		return err ? err : cover_run(findings);
	if (options->selects_steps)
		select_steps(findings, options);
	VEC_FOR(step, findings->steps) {
		if (!err)
			err = intervals_add(&findings->covered,
					    (struct interval){ step->start_ns, step->end_ns });
	}
	return findings->steps.count ? err : -ERANGE;
}

/* The median over the steps of `value`, an expression of `step`. */
#define MEDIAN_OF(numbers, findings, value)                                                        \
	({                                                                                         \
		(numbers).count = 0;                                                               \
		VEC_FOR(step, (findings)->steps)                                                   \
			(numbers).items[(numbers).count++] = (double)(value);                      \
		quantile(&(numbers), 0.5);                                                         \
	})

static void mark_slow_steps(struct findings *findings, number_list *numbers)
{
	double median_ns = findings->median_step_ns;
	double deviation_ns =
		MEDIAN_OF(*numbers, findings, fabs((double)step_active_ns(step) - median_ns));
	double limit_ns = MAX(median_ns * SLOW_FACTOR, median_ns + SLOW_DEVIATIONS * deviation_ns);
	bool any = false;

	VEC_FOR(step, findings->steps) {
		step->slow = (double)step_active_ns(step) > limit_ns;
		any |= step->slow;
	}
	for (int cause = 0; any && cause < CAUSES; cause++) {
		bool seen = false;

		VEC_FOR(step, findings->steps)
			seen |= step->host_ns[cause] > 0;
		if (seen)
			findings->typical_host_ns[cause] =
				(uint64_t)MEDIAN_OF(*numbers, findings, step->host_ns[cause]);
	}
}

int findings_compare_steps(struct findings *findings)
{
	number_list numbers = { 0 };

	if (findings->step_source == STEPS_NONE || !findings->steps.count)
		return 0;
	if (VEC_RESERVE(numbers, findings->steps.count))
		return -ENOMEM;
	findings->median_step_ns = MEDIAN_OF(numbers, findings, step_active_ns(step));
	findings->p99_step_ns = quantile(&numbers, 0.99);
	VEC_FOR(length, numbers)
		findings->mean_step_ns += *length / (double)numbers.count;
	findings->typical_submissions = (uint32_t)MEDIAN_OF(numbers, findings, step->submissions);
	mark_slow_steps(findings, &numbers);
	VEC_FREE(numbers);
	return 0;
}
