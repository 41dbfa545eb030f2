#include "analysis/verdict/steps.h"

#include <math.h>

#include "analysis/trace/coverage.h"

#define PAUSE_STEPS 10
#define DEFAULT_PAUSE_NS (100 * NS_PER_MS)
#define WINDOWS 10
#define SHORTEST_REST_NS (200 * NS_PER_MS)
#define SLOW_DEVIATIONS 6
#define MOST_BEATS 65536

static int add_step(struct findings *findings, int64_t index, struct interval extent)
{
	if (findings->steps.count == findings->steps.capacity)
		return -EOVERFLOW;
	SPOOL_PASS(findings->steps, findings->steps.count);
	findings->steps.items[findings->steps.count++] = (struct step){
		.index = index,
		.start_ns = extent.start_ns,
		.end_ns = extent.end_ns,
		.is_light = coverage_is_rationed(findings->job, SOURCE_SENDS, extent),
	};
	return 0;
}

static int add_beat(struct step_survey *survey, uint64_t time_ns)
{
	uint64_t previous_ns = survey->beat_ns;

	survey->beat_ns = time_ns;
	if (!previous_ns || survey->beat_count++ % survey->stride)
		return 0;
	if (survey->beats.count == MOST_BEATS) {
		survey->beats.count /= 2;
		survey->stride = survey->stride * 2 + 1;
		/* Not every other one, as a step may have two syncs. */
		for (size_t i = 0; i < survey->beats.count; i++)
			survey->beats.items[i] = survey->beats.items[2 * i + hash_mix(0, i) % 2];
	}
	return VEC_PUSH(survey->beats, (double)(time_ns - previous_ns));
}

int step_survey_add(struct step_survey *survey, const struct job *job,
		    const struct findings_options *options, struct interval extent)
{
	int err = 0;

	if (!survey->stepper) {
		survey->stride = 1;
		survey->stepper = stepper_new(
			job, options->step_op ?: trace_property(job->trace, PROPERTY_STEP_OP));
	}
	if (!survey->stepper)
		return -ENOMEM;
	for (size_t i = VEC_COUNT_UNTIL(job->calls, end_ns, extent.start_ns);
	     !err && i < job->calls.count && job->calls.items[i].end_ns <= extent.end_ns; i++) {
		const struct span *call = &job->calls.items[i];

		if (call_is_sync(call->code) || call->code == CALL_REPLAY)
			err = add_beat(survey, call->end_ns);
	}
	return err || job->kept_steps.count ? err : stepper_read(survey->stepper, extent.end_ns);
}

void step_survey_free(struct step_survey *survey)
{
	stepper_free(survey->stepper);
	survey->stepper = NULL;
	VEC_FREE(survey->beats);
}

static int find_steps(struct findings *findings, struct stepper *stepper)
{
	const struct trace *trace = findings->job->trace;
	int64_t index = property_number(trace_property(trace, PROPERTY_FIRST_STEP), 0) % INT32_MAX;
	int err = stepper_finish(stepper)
			  ?: SPOOL_ALLOCATE(findings->steps, stepper_ready(stepper) + WINDOWS);
	struct interval step;

	while (!err && stepper_take(stepper, &step)) {
		err = add_step(findings, index++, step);
		if (!err)
			VEC_BACK(findings->steps).followed = stepper_counts(stepper);
	}
	if (!err)
		findings->step_source = stepper_source(stepper);
	if (!err && stepper_doubt(stepper) && findings->job->sent)
		err = notes_add(&findings->step_notes, "%s", stepper_doubt(stepper));
	return err;
}

/* All of the job's life that was recorded, but for its start-up and its shut-down. */
static struct interval whole_run(struct findings *findings)
{
	const struct job *job = findings->job;
	struct interval run = job->activity;
	struct interval life = { MAX(MAX(job->attached_ns, job->probed_ns), job->trace->first_ns),
				 job->exit_ns ?: job->trace->last_ns };

	if (!run.end_ns)
		return run;
	/* The copies that load a model are still its start-up. */
	if (job->first_send_ns)
		run.start_ns = job->first_send_ns - 1;
	run.start_ns = MAX(job->had_sent ? MIN(run.start_ns, life.start_ns) : run.start_ns,
			   job->trace->first_ns - (job->trace->first_ns > 0));
	run.end_ns = MAX(job->exit_ns ? run.end_ns : life.end_ns, run.start_ns);
	if (findings->steps.count) {
		run.start_ns = MIN(run.start_ns, findings->steps.items[0].start_ns);
		run.end_ns = MAX(run.end_ns, VEC_LAST(findings->steps)->end_ns);
	}
	findings->startup_ns = run.start_ns - MIN(run.start_ns, life.start_ns);
	findings->shutdown_ns = life.end_ns - MIN(life.end_ns, run.end_ns);
	return run;
}

/* The deep probes slow a job too much for its times to count, unless it has no others. */
static int leave_out_deep_time(struct findings *findings, struct interval *run)
{
	uint64_t until_ns =
		MAX(property_number(job_property(findings->job, PROPERTY_DEEP_UNTIL), 0), 0);
	size_t deep = VEC_COUNT_UNTIL(findings->steps, start_ns, until_ns), kept = 0;

	if (until_ns <= run->start_ns)
		return 0;
	if (findings->steps.count ? deep == findings->steps.count
				  : until_ns + SHORTEST_REST_NS > run->end_ns)
		return notes_add(&findings->step_notes,
				 "Shapes or callers were being recorded all along, which slows the "
				 "host, so it "
				 "may seem more starved than it is. Record a few more steps.");
	SPOOL_FOR(step, findings->steps) {
		if (step->start_ns > until_ns)
			findings->steps.items[kept++] = *step;
	}
	findings->steps.count = kept;
	until_ns = kept ? findings->steps.items[0].start_ns : until_ns;
	findings->deep_ns = until_ns - run->start_ns;
	run->start_ns = until_ns;
	return 0;
}

static int cover_run(struct findings *findings)
{
	struct interval run = whole_run(findings);
	int err = leave_out_deep_time(findings, &run) ?: intervals_add(&findings->recorded, run);
	uint64_t length_ns;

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

	SPOOL_FOR(step, findings->steps) {
		if (step->index >= options->first_step && step->index <= options->last_step)
			findings->steps.items[kept++] = *step;
	}
	findings->steps.count = kept;
}

/*
 * A server's step may be a whole request with the pause before it. So the yardstick for a pause
 * is also the usual time from one sync or replay to the next, if that is shorter.
 */
static int measure_pause(struct findings *findings, number_list *beats)
{
	number_list lengths = { 0 };
	double yardstick_ns = INFINITY;
	int err = 0;

	SPOOL_FOR(step, findings->steps)
		err = err ?: VEC_PUSH(lengths, (double)(step->end_ns - step->start_ns));
	if (lengths.count)
		yardstick_ns = findings->usual_step_ns = quantile(&lengths, 0.5);
	if (beats->count >= PAUSE_STEPS)
		yardstick_ns = MIN(yardstick_ns, quantile(beats, 0.75));
	findings->pause_ns =
		isinf(yardstick_ns) ? DEFAULT_PAUSE_NS : (uint64_t)(PAUSE_STEPS * yardstick_ns);
	VEC_FREE(lengths);
	return err;
}

static int take_kept_steps(struct findings *findings, const struct findings_options *options)
{
	int err = SPOOL_ALLOCATE(findings->steps, findings->job->kept_steps.count);

	if (!err && options->step_op)
		err = notes_add(&findings->step_notes,
				"--step-op is not applied, as a schedule cut this capture's steps "
				"while recording. Give it to `record`.");
	VEC_FOR(kept, findings->job->kept_steps) {
		findings->step_source =
			kept->source < STEP_SOURCES && kept->source ? kept->source : STEPS_INFERRED;
		err = err
			      ?: add_step(findings, kept->index,
					  (struct interval){ kept->start_ns, kept->end_ns });
	}
	return err;
}

static int cover_steps(const struct findings *findings, interval_list *out)
{
	int err = 0;

	SPOOL_FOR(step, findings->steps)
		err = err ?: intervals_add(out, (struct interval){ step->start_ns, step->end_ns });
	return err;
}

int findings_cut_steps(struct findings *findings, struct step_survey *survey,
		       const struct findings_options *options)
{
	bool is_scheduled = findings->job->kept_steps.count;
	int err = is_scheduled ? take_kept_steps(findings, options)
			       : find_steps(findings, survey->stepper);

	err = err ?: measure_pause(findings, &survey->beats);
	/* Windows of time are no steps to select. */
	if (!err && options->selects_steps && !findings->steps.count)
		return -ERANGE;
	if (!err)
		err = is_scheduled ? cover_steps(findings, &findings->recorded)
				   : cover_run(findings);
	if (!options->selects_steps) {
		VEC_FOR(range, findings->recorded)
			err = err ?: VEC_PUSH(findings->covered, *range);
		return err;
	}
	findings->is_selection = true;
	findings->startup_ns = findings->shutdown_ns = findings->deep_ns = 0;
	select_steps(findings, options);
	return err ?: findings->steps.count ? cover_steps(findings, &findings->covered) : -ERANGE;
}

uint32_t steps_host_causes(const struct findings *findings)
{
	uint32_t causes = 0;

	SPOOL_FOR(step, findings->steps) {
		for (int cause = 0; cause < CAUSES; cause++)
			causes |= (uint32_t)(step->host_ns[cause] > 0) << cause;
	}
	return causes;
}

/* The median of `value`, an expression of `step`, over the steps of kind `of`; -1 is all. */
#define MEDIAN_OF(numbers, findings, of, value)                                                    \
	({                                                                                         \
		(numbers).count = 0;                                                               \
		SPOOL_FOR(step, (findings)->steps) {                                               \
			if ((of) < 0 || step->kind == (of))                                        \
				(numbers).items[(numbers).count++] = (double)(value);              \
		}                                                                                  \
		quantile(&(numbers), 0.5);                                                         \
	})

static double mean_of(const number_list *numbers)
{
	double sum = 0;

	VEC_FOR(number, *numbers)
		sum += *number;
	return sum / (double)numbers->count;
}

/* A server that runs a step ahead waits for a prefill in the step after, and drains before one. */
static uint64_t own_length_ns(const struct findings *findings, const struct step *step)
{
	bool borders = (step > findings->steps.items && step[-1].kind != step->kind) ||
		       (step < &VEC_BACK(findings->steps) && step[1].kind != step->kind);

	return step_active_ns(step) - (borders ? step->host_ns[CAUSE_DEVICE_WAIT] : 0);
}

static void compare_kind(struct findings *findings, int of, number_list *numbers)
{
	struct step_kind *kind = &findings->kinds.items[of];
	double deviation_ns, limit_ns;
	uint32_t causes;
	bool any = false;

	kind->median_ns = MEDIAN_OF(*numbers, findings, of, step_active_ns(step));
	kind->p99_ns = quantile(numbers, 0.99);
	kind->mean_ns = mean_of(numbers);
	kind->submissions = (uint32_t)MEDIAN_OF(*numbers, findings, of, step->submissions);
	deviation_ns = MEDIAN_OF(*numbers, findings, of,
				 fabs((double)step_active_ns(step) - kind->median_ns));
	limit_ns = MAX(kind->median_ns * SLOW_FACTOR,
		       kind->median_ns + SLOW_DEVIATIONS * deviation_ns);
	SPOOL_FOR(step, findings->steps) {
		if (step->kind != of)
			continue;
		kind->starved_ns += step->starved_ns;
		step->slow = (double)own_length_ns(findings, step) > limit_ns;
		any |= step->slow;
	}
	causes = any ? steps_host_causes(findings) : 0;
	for (int cause = 0; cause < CAUSES; cause++) {
		if (causes >> cause & 1)
			kind->host_ns[cause] =
				(uint64_t)MEDIAN_OF(*numbers, findings, of, step->host_ns[cause]);
	}
}

int findings_compare_steps(struct findings *findings)
{
	number_list numbers = { 0 };

	if (findings->step_source == STEPS_NONE || !findings->steps.count)
		return 0;
	if (step_kinds_find(findings) || step_kinds_split_by_shapes(findings) ||
	    VEC_RESERVE(numbers, findings->steps.count))
		return -ENOMEM;
	findings->median_step_ns = MEDIAN_OF(numbers, findings, -1, step_active_ns(step));
	findings->p99_step_ns = quantile(&numbers, 0.99);
	findings->mean_step_ns = mean_of(&numbers);
	for (size_t kind = 0; kind < findings->kinds.count; kind++)
		compare_kind(findings, (int)kind, &numbers);
	VEC_FREE(numbers);
	return 0;
}
