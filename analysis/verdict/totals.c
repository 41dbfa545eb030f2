/* Adds up a job's moments by step, cause, culprit, operator and gap. */
#include <math.h>

#include "analysis/verdict/moments.h"
#include "hal/abi/symbols.h"

/* Below this, following another process's threads costs more than it tells. */
#define WORTH_FOLLOWING_NS (100 * NS_PER_US)

struct tally {
	struct findings *findings;
	struct starved_sum sum;
	double by_cause[CAUSES];
	struct operator_total *by_op; /* one more than the job has, for the time after the last */
	struct gap gap;
	double gap_by_cause[CAUSES];
	struct path_step gap_examples[CAUSES];
	double gap_longest[CAUSES];
	uint32_t gap_causes; /* a bit for each that is in use */
	path_list path;
	uint32_t forwarder;
};

/* All threads of another process are one culprit. */
static uint64_t culprit_key(const struct job *job, const struct slice *slice)
{
	uint32_t subject = slice->subject, type = slice->subject_type;

	if (type == SUBJECT_THREAD) {
		const struct thread *thread = job->trace->threads.items[subject];

		subject = thread->pid && thread->pid != job->pid ? thread->pid : thread->tid;
	}
	return key_pair(slice->cause << 8 | type, subject);
}

static int blame_behind(struct tally *tally, uint32_t thread, const struct moment *moment)
{
	struct findings *findings = tally->findings;
	struct interval wait = { moment->path.slice.start_ns, moment->path.slice.end_ns };
	double share = moment->starved_ns / (double)(wait.end_ns - wait.start_ns);
	int err;

	if (!findings->job->trace->threads.items[thread]->watched ||
	    moment->starved_ns < WORTH_FOLLOWING_NS)
		return 0;
	tally->path.count = 0;
	err = path_explain(&findings->threads, thread, wait, &tally->path);
	VEC_FOR(step, tally->path) {
		/* Plain running is one finding here, whatever the function. */
		if (step->slice.cause == CAUSE_HOST_CODE)
			step->slice.subject = step->slice.subject_type = 0;
		step->slice.flags = moment->path.slice.cause;
		if (!err)
			err = blame_add(
				&findings->behind,
				culprit_key(findings->job, &step->slice) |
					(uint64_t)step->slice.flags << 56,
				step, share * (double)(step->slice.end_ns - step->slice.start_ns));
	}
	return err;
}

static int keep_among_longest(struct findings *findings, const struct gap *kept)
{
	findings->longest_gaps.count -= findings->longest_gaps.count == LONGEST_GAPS;
	if (VEC_PUSH(findings->longest_gaps, *kept))
		return -ENOMEM;
	for (struct gap *gap = VEC_LAST(findings->longest_gaps);
	     gap > findings->longest_gaps.items && gap[-1].starved_ns < gap->starved_ns; gap--) {
		struct gap moved = gap[-1];

		gap[-1] = *gap;
		*gap = moved;
	}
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

	if (tally->gap.submission != moment->submission || !tally->gap_causes) {
		if (close_gap(tally))
			return -ENOMEM;
		tally->gap.start_ns = step->slice.start_ns;
		tally->gap.starved_ns = 0;
		tally->gap.submission = moment->submission;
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
	err = blame_add(&findings->culprits, culprit_key(findings->job, slice), &step,
			moment->starved_ns);
	if (!err && slice->python_stack)
		err = blame_add(&findings->places, key_pair(slice->cause, slice->python_stack),
				&step, moment->starved_ns);
	if (!err && slice->subject_type == SUBJECT_THREAD &&
	    (slice->cause == CAUSE_INPUT || slice->cause == CAUSE_LOCK ||
	     slice->cause == CAUSE_GIL))
		err = blame_behind(tally, slice->subject, moment);
	if (!err && slice->cause == CAUSE_FORWARDER)
		err = blame_behind(tally, tally->forwarder, moment);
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
				       .start_ns = slice->end_ns,
				       .end_ns = step->end_ns };
		return;
	}
	step->host_ns[slice->cause] += slice->end_ns - slice->start_ns;
	if (slice->cause != CAUSE_HOST_CODE && slice->cause < CAUSE_DEVICE_WAIT &&
	    slice->end_ns - slice->start_ns > longest->end_ns - longest->start_ns)
		*longest = *slice;
}

static int add_moment(void *context, const struct moment *moment)
{
	struct tally *tally = context;
	struct findings *findings = tally->findings;
	const struct job *job = findings->job;
	const struct slice *slice = &moment->path.slice;
	uint64_t length_ns = slice->end_ns - slice->start_ns;
	struct operator_total *op =
		&tally->by_op[moment->submission < job->submissions.count
				      ? job->submissions.items[moment->submission].op
				      : job->ops.count];

	if (moment->step)
		add_to_step(moment->step, moment);
	if (slice->cause == CAUSE_NO_WORK) {
		findings->no_work_ns += length_ns;
		return 0;
	}
	findings->active_ns += length_ns;
	if (slice->cause == CAUSE_HOST_CODE || slice->cause == CAUSE_SYNC)
		op->host_ns += length_ns;
	op->starved_ns += moment->starved_ns;
	starved_sum_add(&tally->sum, moment->evidence, moment->sent_ns,
			(struct interval){ slice->start_ns, slice->end_ns }, moment->starved_ns);
	return moment->starved_ns > 0 ? add_starved(tally, moment) : 0;
}

#define FOR_EACH_WITHIN(item, vec, field, from_ns, to_ns)                                          \
	for (size_t at = VEC_COUNT_UNTIL(vec, field, from_ns);                                     \
	     at < (vec).count && ((item) = &(vec).items[at])->field <= (to_ns); at++)

static void count_step(const struct findings *findings, struct step *step)
{
	const struct job *job = findings->job;
	uint32_t submissions = 0, launches = 0, copies = 0;
	const struct submission *submission;
	const struct span *call;

	FOR_EACH_WITHIN(submission, job->submissions, time_ns, step->start_ns, step->end_ns) {
		submissions++;
		launches += submission->class == TASK_KERNEL;
		copies += submission->class == TASK_COPY;
	}
	step->submissions = submissions;
	step->launches = launches;
	step->copies = copies;
	FOR_EACH_WITHIN(call, job->calls, end_ns, step->start_ns, step->end_ns) {
		step->syncs += call_is_sync(call->code);
		step->copies += call->code == CALL_COPY;
		step->replays += call->code == CALL_REPLAY;
	}
	step->communication_ns = intervals_cover(&findings->starvation.communication,
						 (struct interval){ step->start_ns, step->end_ns });
}

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct operator_total *)a)->name,
		      ((const struct operator_total *)b)->name);
}

static int by_count(const void *a, const void *b)
{
	int order = COMPARE(((const struct operator_total *)b)->count,
			    ((const struct operator_total *)a)->count);

	return order ? order : by_name(a, b);
}

static int list_operators(struct findings *findings, struct operator_total *by_op)
{
	const struct job *job = findings->job;
	char buffer[OP_NAME_SIZE];
	size_t kept = 0;

	if (VEC_RESERVE(findings->operators, job->ops.count))
		return -ENOMEM;
	for (size_t op = 0; op < job->ops.count; op++) {
		if (!by_op[op].count)
			continue;
		by_op[op].shared = job->ops.items[op].other_name;
		by_op[op].name = strdup(op_name(job, op, buffer));
		if (!by_op[op].name)
			return -ENOMEM;
		findings->operators.items[findings->operators.count++] = by_op[op];
	}
	VEC_SORT(findings->operators, by_name);
	VEC_FOR(total, findings->operators) {
		struct operator_total *first = kept ? &findings->operators.items[kept - 1] : NULL;

		if (!first || by_name(first, total) != 0) {
			findings->operators.items[kept++] = *total;
			continue;
		}
		first->count += total->count;
		first->host_ns += total->host_ns;
		first->starved_ns += total->starved_ns;
		first->shared |= total->shared;
		free(total->name);
	}
	findings->operators.count = kept;
	VEC_SORT(findings->operators, by_count);
	return 0;
}

static int by_cause_time(const void *a, const void *b)
{
	return COMPARE(((const struct cause_total *)b)->ns, ((const struct cause_total *)a)->ns);
}

static int conclude(struct tally *tally)
{
	struct findings *findings = tally->findings;
	double active_ns = (double)MAX(findings->active_ns, 1), low_ns, high_ns;

	for (int cause = 0; cause < CAUSES; cause++) {
		struct cause_total total = { cause, llround(tally->by_cause[cause]) };

		findings->starved_ns += total.ns;
		if (total.ns && VEC_PUSH(findings->causes, total))
			return -ENOMEM;
	}
	VEC_SORT(findings->causes, by_cause_time);
	blame_sort(&findings->culprits);
	blame_sort(&findings->places);
	blame_sort(&findings->behind);
	starved_sum_bounds(&tally->sum, &findings->starvation, &low_ns, &high_ns);
	findings->starved_fraction = MIN(1, (double)findings->starved_ns / active_ns);
	findings->starved_low = MIN(low_ns / active_ns, findings->starved_fraction);
	findings->starved_high = MIN(1, MAX(high_ns / active_ns, findings->starved_fraction));
	return close_gap(tally) ? -ENOMEM : list_operators(findings, tally->by_op);
}

static uint32_t find_forwarder(const struct job *job)
{
	VEC_FOR(thread, job->trace->threads) {
		VEC_FOR(device, job->host_devices) {
			if ((*thread)->watched &&
			    forwarder_device(trace_text(job->trace, (*thread)->name)) == *device)
				return (*thread)->index;
		}
	}
	return 0;
}

int findings_add_up(struct findings *findings)
{
	const struct job *job = findings->job;
	struct tally tally = { .findings = findings, .forwarder = find_forwarder(job) };
	const struct submission *submission;
	int err;

	tally.by_op = calloc(job->ops.count + 1, sizeof(*tally.by_op));
	if (!tally.by_op)
		return -ENOMEM;
	err = moments_walk_covered(findings, add_moment, &tally);
	VEC_FOR(range, findings->covered) {
		findings->communication_ns +=
			intervals_cover(&findings->starvation.communication, *range);
		FOR_EACH_WITHIN(submission, job->submissions, time_ns, range->start_ns,
				range->end_ns) {
			tally.by_op[submission->op].count++;
			findings->submissions++;
		}
	}
	VEC_FOR(step, findings->steps)
		count_step(findings, step);
	if (!err)
		err = conclude(&tally);
	free(tally.by_op);
	VEC_FREE(tally.path);
	return err;
}
