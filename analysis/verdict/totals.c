#include "analysis/verdict/totals.h"

#include <math.h>

#include "analysis/verdict/call_totals.h"
#include "analysis/verdict/culprits.h"
#include "analysis/verdict/device_figures.h"
#include "analysis/verdict/devices.h"
#include "analysis/verdict/light_figures.h"
#include "analysis/verdict/moments.h"
#include "analysis/verdict/operator_totals.h"

struct tally {
	struct findings *findings;
	struct starved_total starved;
	struct starved_sum sum; /* of the window at hand */
	interval_list active; /* likewise, for a job with several devices */
	uint64_t by_basis[BASIS_TASK_LOG + 1];
	struct cpu_times cpu_times;
	double by_cause[CAUSES];
	struct operator_total *by_op; /* one more than the job has, for the time after the last */
	struct gap gap;
	uint64_t gap_until_ns;
	double gap_by_cause[CAUSES];
	struct path_step gap_examples[CAUSES];
	double gap_longest[CAUSES];
	uint32_t gap_causes; /* a bit for each that is in use */
	struct chain chain;
};

static int keep_among_longest(struct findings *findings, const struct gap *kept)
{
	findings->longest_gaps.count -= findings->longest_gaps.count == LONGEST_GAPS;
	if (VEC_PUSH(findings->longest_gaps, *kept))
		return -ENOMEM;
	for (struct gap *gap = VEC_LAST(findings->longest_gaps);
	     gap > findings->longest_gaps.items && gap[-1].starved_ns < gap->starved_ns; gap--)
		SWAP(gap[-1], *gap);
	return 0;
}

static void find_main_cause(struct tally *tally)
{
	double most_ns = 0;

	for (uint32_t causes = tally->gap_causes; causes; causes &= causes - 1) {
		int cause = __builtin_ctz(causes);

		if (tally->gap_by_cause[cause] > most_ns) {
			most_ns = tally->gap_by_cause[cause];
			tally->gap.main = tally->gap_examples[cause];
		}
	}
}

static inline int close_gap(struct tally *tally)
{
	struct findings *findings = tally->findings;

	if (tally->gap.starved_ns < 1 ||
	    (findings->longest_gaps.count == LONGEST_GAPS &&
	     tally->gap.starved_ns <= VEC_BACK(findings->longest_gaps).starved_ns))
		return 0;
	find_main_cause(tally);
	return keep_among_longest(findings, &tally->gap);
}

static int add_to_gap(struct tally *tally, const struct moment *moment,
		      const struct path_step *step)
{
	enum cause cause = step->slice.cause;

	if (tally->gap_until_ns != moment->gap_end_ns || !tally->gap_causes) {
		if (close_gap(tally))
			return -ENOMEM;
		tally->gap.start_ns = step->slice.start_ns;
		tally->gap.starved_ns = 0;
		tally->gap.op = moment->next ? moment->next->op : NO_OP;
		tally->gap_until_ns = moment->gap_end_ns;
		tally->gap_causes = 0;
	}
	if (!(tally->gap_causes >> cause & 1))
		tally->gap_by_cause[cause] = tally->gap_longest[cause] = 0;
	tally->gap.end_ns = step->slice.end_ns;
	tally->gap.starved_ns += moment->starved_ns;
	tally->gap_causes |= 1U << cause;
	tally->gap_by_cause[cause] += moment->starved_ns;
	if (moment->starved_ns > tally->gap_longest[cause]) {
		tally->gap_longest[cause] = moment->starved_ns;
		tally->gap_examples[cause] = *step;
	}
	return 0;
}

static int add_place(struct findings *findings, const struct moment *moment, struct path_step step)
{
	struct thread_stack place = moment_place(findings, moment);

	step.thread = place.thread;
	step.slice.python_stack = place.stack;
	return place.stack ? blame_add(&findings->places,
				       key_pair(place.thread << 8 | step.slice.cause, place.stack),
				       &step, moment->starved_ns)
			   : 0;
}

static int add_starved(struct tally *tally, const struct moment *moment)
{
	struct findings *findings = tally->findings;
	struct path_step step = moment->path;
	struct slice *slice = &step.slice;
	int err;

	slice->cause = starved_cause(slice->cause);
	tally->by_cause[slice->cause] += moment->starved_ns;
	if (moment->step) {
		moment->step->starved_ns += moment->starved_ns;
		moment->step->starved_by_cause[slice->cause] += (float)moment->starved_ns;
	}
	findings_learn_refill(findings, slice, moment->starved_ns);
	err = blame_add(&findings->culprits, culprit_key(findings->job, slice), &step,
			moment->starved_ns);
	err = err ?: add_place(findings, moment, step) ?: profile_add_starved(findings, moment);
	err = err ?: culprits_follow(findings, &tally->chain, &step, moment->starved_ns);
	return err ? err : add_to_gap(tally, moment, &step);
}

static void add_to_step(struct step *step, const struct moment *moment)
{
	const struct slice *slice = &moment->path.slice;
	struct slice *longest = &step->longest_delay;

	/* A pause that opens a step is no part of it. */
	if (slice->cause == CAUSE_NO_WORK && moment->sent_ns <= step->start_ns &&
	    slice->end_ns < step->end_ns) {
		*step = (struct step){ .index = step->index,
				       .paused_ns =
					       step->paused_ns + slice->end_ns - step->start_ns,
				       .followed = step->followed,
				       .is_light = step->is_light,
				       .start_ns = slice->end_ns,
				       .end_ns = step->end_ns };
		return;
	}
	step->host_ns[slice->cause] += slice->end_ns - slice->start_ns - (uint64_t)moment->own_ns;
	step->host_ns[CAUSE_PROFILER] += (uint64_t)moment->own_ns;
	if (slice->cause != CAUSE_HOST_CODE && slice->cause < CAUSE_DEVICE_WAIT &&
	    slice->end_ns - slice->start_ns > longest->end_ns - longest->start_ns)
		*longest = *slice;
}

static void add_to_launch(struct findings *findings, const struct moment *moment, uint64_t gap_ns)
{
	const struct deep_launch *launch = heads_launch(&findings->heads, moment->next);
	struct launch_total *total;

	if (!launch || findings->focus)
		return;
	total = &findings->device.kinds.launches.items[launch - findings->job->launches.items];
	total->gap_ns += (double)gap_ns;
	total->starved_ns += moment->starved_ns;
}

static int add_moment(void *context, const struct moment *moment)
{
	struct tally *tally = context;
	struct findings *findings = tally->findings;
	const struct job *job = findings->job;
	const struct slice *slice = &moment->path.slice;
	uint64_t length_ns = slice->end_ns - slice->start_ns, gap_ns = 0;
	struct operator_total *op = &tally->by_op[moment->next ? moment->next->op : job->ops.count];

	if (moment->step)
		add_to_step(moment->step, moment);
	if (ranges_add(&findings->ranges, job, (struct interval){ slice->start_ns, slice->end_ns },
		       moment->starved_ns))
		return -ENOMEM;
	if (slice->cause == CAUSE_NO_WORK) {
		findings->no_work_ns += length_ns;
		return 0;
	}
	findings->active_ns += length_ns;
	if (gains_add(findings, moment))
		return -ENOMEM;
	if (findings->devices.count &&
	    intervals_add(&tally->active, (struct interval){ slice->start_ns, slice->end_ns }))
		return -ENOMEM;
	if (slice->cause == CAUSE_HOST_CODE || slice->cause == CAUSE_SYNC)
		gap_ns = length_ns - (uint64_t)moment->own_ns;
	op->host_ns += gap_ns;
	if (job->launches.count && moment->next)
		add_to_launch(findings, moment, gap_ns);
	findings->own_ns += moment->own_ns;
	op->starved_ns += moment->starved_ns;
	starved_sum_add(&tally->sum, moment->evidence, moment->sent_ns,
			(struct interval){ slice->start_ns, slice->end_ns },
			moment->starved_ns + moment->own_ns);
	return moment->starved_ns > 0 ? add_starved(tally, moment) : 0;
}

static int count_step(struct findings *findings, struct step *step, struct interval part)
{
	const struct job *job = findings->job;
	uint32_t submissions = 0, launches = 0, copies = 0;

	VEC_FOR_WITHIN(submission, job->submissions, time_ns, part) {
		if (!step->first_launch_ns &&
		    (submission->class == TASK_KERNEL || submission->class == TASK_COLLECTIVE))
			step->first_launch_ns = submission->time_ns;
		if (submission->class == TASK_KERNEL &&
		    step_kinds_add_kernel(findings, step, submission->op))
			return -ENOMEM;
		submissions++;
		launches += submission->class == TASK_KERNEL;
		copies += submission->class == TASK_COPY;
	}
	step->submissions += submissions;
	step->launches += launches;
	step->copies += copies;
	VEC_FOR_WITHIN(unseen, findings->starvation.unseen_sends, time_ns, part)
		step->submissions += unseen->entries;
	VEC_FOR_WITHIN(call, job->calls, end_ns, part) {
		step->syncs += call_is_sync(call->code);
		step->copies += call->code == CALL_COPY;
		step->replays += call->code == CALL_REPLAY;
	}
	step->communication_ns += intervals_cover(&findings->starvation.communication, part);
	return 0;
}

static int by_cause_time(const void *a, const void *b)
{
	return COMPARE(((const struct cause_total *)b)->ns, ((const struct cause_total *)a)->ns);
}

int tally_finish(struct tally *tally)
{
	struct findings *findings = tally->findings;
	struct starved_share share = starved_total_share(&tally->starved);

	for (int cause = 0; cause < CAUSES; cause++) {
		struct cause_total total = { cause, llround(tally->by_cause[cause]) };

		findings->starved_ns += total.ns;
		if (total.ns && VEC_PUSH(findings->causes, total))
			return -ENOMEM;
	}
	VEC_SORT(findings->causes, by_cause_time);
	ranges_finish(&findings->ranges);
	workers_finish(&findings->workers);
	blame_sort(&findings->culprits);
	blame_sort(&findings->places);
	blame_sort(&findings->behind);
	findings->starved_fraction = share.fraction;
	findings->starved_low = share.low;
	findings->starved_high = share.high;
	findings_take_out_own_cost(findings);
	findings->basis = findings->starvation.basis;
	for (size_t basis = 0; basis < ARRAY_SIZE(tally->by_basis); basis++) {
		if (tally->by_basis[basis] > tally->by_basis[findings->basis])
			findings->basis = basis;
	}
	cpu_placement_measure(&findings->threads, &tally->cpu_times, &findings->placement);
	if (findings_list_lines(findings) || gains_finish(&findings->gains) ||
	    profile_finish(&findings->profile, findings->job->trace))
		return -ENOMEM;
	return close_gap(tally) ?: findings_order_memory_changes(findings) ?: (findings->focus ? 0 : device_profile_finish(findings)) ?: findings_list_operators(findings, tally->by_op) ?: findings_apply_bursts(findings);
}

void findings_clear_totals(struct findings *findings)
{
	blame_table_free(&findings->culprits);
	blame_table_free(&findings->places);
	blame_table_free(&findings->behind);
	VEC_FOR(total, findings->operators)
		free(total->name);
	profile_free(&findings->profile);
	gains_free(&findings->gains);
	ranges_free(&findings->ranges);
	step_kinds_free(&findings->kinds);
	workers_free(&findings->workers);
	VEC_FREE(findings->lines);
	VEC_FREE(findings->causes);
	VEC_FREE(findings->operators);
	VEC_FREE(findings->longest_gaps);
	VEC_FREE(findings->waits);
	VEC_FREE(findings->memory_changes);
	notes_free(&findings->notes);
	memset(&findings->verdict, 0,
	       offsetof(struct findings, progress) - offsetof(struct findings, verdict));
	SPOOL_FOR(step, findings->steps)
		*step = (struct step){ .index = step->index,
				       .paused_ns = step->paused_ns,
				       .followed = step->followed,
				       .is_light = step->is_light,
				       .start_ns = step->start_ns,
				       .end_ns = step->end_ns };
}

struct tally *tally_new(struct findings *findings)
{
	struct tally *tally = calloc(1, sizeof(*tally));

	findings_clear_totals(findings);
	if (!tally)
		return NULL;
	tally->findings = findings;
	tally->by_op = calloc(findings->job->ops.count + 1, sizeof(*tally->by_op));
	if (tally->by_op)
		return tally;
	free(tally);
	return NULL;
}

void tally_free(struct tally *tally)
{
	if (!tally)
		return;
	free(tally->by_op);
	chain_free(&tally->chain);
	VEC_FREE(tally->active);
	free(tally);
}

static int add_part(struct tally *tally, struct interval part)
{
	struct findings *findings = tally->findings;
	const struct starvation *starvation = &findings->starvation;
	uint64_t length_ns = part.end_ns - part.start_ns;
	int err;

	ranges_begin(&findings->ranges, findings->job, part.start_ns);
	err = moments_walk(findings, part, add_moment, tally)
		      ?: profile_add(&findings->profile, &findings->threads, part);
	if (!err && trace_property(findings->job->trace, PROPERTY_DATA_PROCESS))
		err = workers_add(&findings->workers, &findings->threads, part);
	tally->by_basis[starvation->basis] += length_ns;
	findings->unsampled_ns +=
		starvation->sweeps ? intervals_cover(&starvation->holes, part) : length_ns;
	findings->communication_ns += intervals_cover(&starvation->communication, part);
	VEC_FOR_WITHIN(submission, findings->job->submissions, time_ns, part) {
		tally->by_op[submission->op].count++;
		findings->submissions++;
	}
	VEC_FOR_WITHIN(unseen, starvation->unseen_sends, time_ns, part)
		findings->submissions += unseen->entries;
	for (size_t i = VEC_COUNT_UNTIL(findings->steps, end_ns, part.start_ns);
	     i < findings->steps.count && findings->steps.items[i].start_ns < part.end_ns; i++) {
		struct step *step = &findings->steps.items[i];

		err = err
			      ?: count_step(findings, step,
					    interval_within((struct interval){ step->start_ns,
									       step->end_ns },
							    part));
	}
	cpu_times_add(&tally->cpu_times, &findings->threads, part);
	return err || findings->focus ? err : device_profile_add(findings, part);
}

int tally_add(struct tally *tally, struct interval window)
{
	struct findings *findings = tally->findings;
	const struct starvation *starvation = &findings->starvation;
	const interval_list *covered = &findings->covered;
	int err = 0;

	tally->sum = (struct starved_sum){ 0 };
	tally->active.count = 0;
	for (size_t i = VEC_COUNT_UNTIL(*covered, end_ns, window.start_ns);
	     !err && i < covered->count && covered->items[i].start_ns < window.end_ns; i++)
		err = add_part(tally, interval_within(covered->items[i], window));
	starved_total_add(&tally->starved, &tally->sum, starvation);
	findings_add_calls(findings, window);
	findings->queues.sweeps += starvation->facts.sweeps;
	findings->queues.graph_movements += starvation->facts.graph_movements;
	findings->queues.graph_laps += starvation->facts.graph_laps;
	findings->queues.known_head_ns += starvation->facts.known_head_ns;
	findings->queues.unknown_head_ns += starvation->facts.unknown_head_ns;
	findings->queues.end_state = starvation->facts.end_state;
	if (!err && !findings->focus)
		err = kinds_add_window(&findings->device.kinds, &findings->heads,
				       &findings->task_times);
	return err ?: findings_add_memory_changes(findings, window) ?: findings_add_to_devices(findings, &tally->active);
}
