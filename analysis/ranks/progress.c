#include "analysis/ranks/progress.h"

#include "analysis/starvation/sweeps.h"
#include "analysis/support/statistics.h"
#include "analysis/trace/coverage.h"

/* Two samples say nothing of the time between them if it exceeds both of these. */
#define HOLE_INTERVALS 8
#define HOLE_STEP_SHARE 0.15
/* Calls of other threads that may end while a collective is being enqueued. */
#define MAX_CALLS_BETWEEN 64

struct reading {
	const struct findings *findings;
	struct progress *out;
	struct interval window;
	uint64_t hole_ns, from_ns;
	struct sweep previous;
};

static const struct span *call_of(const struct job *job, size_t submission)
{
	const struct submission *sent;
	size_t first;

	if (submission == NO_SUBMISSION)
		return NULL;
	sent = &job->submissions.items[submission];
	first = VEC_COUNT_UNTIL(job->calls, end_ns, sent->time_ns - 1);
	for (size_t i = first; i < MIN(job->calls.count, first + MAX_CALLS_BETWEEN); i++) {
		const struct span *call = &job->calls.items[i];

		if (call->thread == sent->thread && call_is_collective(call->code))
			return call;
	}
	return NULL;
}

static void add_head(struct reading *reading, const struct sweep *sweep, uint64_t length_ns)
{
	const struct job *job = reading->findings->job;
	struct collectives *collectives = &reading->out->collectives;
	const struct span *head = call_of(job, sweep->collective);
	struct collective_total *total = head ? collectives_total(collectives, job, head) : NULL;

	collectives->known_ns += (double)length_ns;
	if (!total)
		return;
	total->head_ns += (double)length_ns;
	total->exposed_ns += sweep->only_communication ? (double)length_ns : 0;
}

static int add_part(struct reading *reading, const struct sweep *sweep, struct interval part)
{
	const interval_list *covered = &reading->findings->covered;
	size_t next = VEC_COUNT_UNTIL(*covered, end_ns, part.start_ns);
	struct progress *out = reading->out;
	uint64_t length_ns;

	if (next == covered->count || sweep->state == SWEEP_UNKNOWN || sweep->head_unknown)
		return 0;
	/* A short kept step may be little more than its two ends. */
	part = interval_within(part, covered->items[next]);
	part.start_ns = MAX(part.start_ns, reading->from_ns);
	if (part.start_ns >= part.end_ns)
		return 0;
	length_ns = part.end_ns - part.start_ns;
	/* Or only the time in which the queues were empty would count. */
	if (!sweep->head_inferred &&
	    coverage_is_rationed(reading->findings->job, SOURCE_SENDS, part))
		return 0;
	if (!sweep->head_inferred)
		add_head(reading, sweep, length_ns);
	out->seen_ns += length_ns;
	out->squares += 2.0 * (double)length_ns * (double)length_ns;
	if (sweep->only_communication) {
		out->wait_ns += length_ns;
		if (intervals_add(&out->waits, part))
			return -ENOMEM;
	}
	return intervals_add(&out->seen, part);
}

static int add_beat(struct reading *reading, size_t task, uint64_t time_ns)
{
	const struct job *job = reading->findings->job;
	const struct span *call = call_of(job, task);
	struct progress *out = reading->out;
	struct beat beat = { time_ns, out->beat_ns };
	struct beat *last = VEC_LAST(out->beats);
	bool continues;

	if (!call || call_is_point_to_point(call->code))
		return 0;
	continues = call->end_ns == out->beat_call_ns &&
		    job->submissions.items[task].time_ns > out->beat_task_ns;
	out->beat_ns = time_ns;
	out->beat_call_ns = call->end_ns;
	out->beat_task_ns = job->submissions.items[task].time_ns;
	/* Of a collective's many tasks, only the last ends together with the peers'. */
	if (last && continues) {
		last->time_ns = time_ns;
		return 0;
	}
	return VEC_PUSH(reading->out->beats, beat);
}

static int read_sweep(void *context, const struct sweep *sweep)
{
	struct reading *reading = context;
	const struct job *job = reading->findings->job;
	const struct span *head = call_of(job, sweep->collective);
	uint64_t start_ns = reading->previous.end_ns, middle_ns = (start_ns + sweep->end_ns) / 2;
	bool is_hole = !start_ns || sweep->end_ns - start_ns > reading->hole_ns;
	struct progress *out = reading->out;
	int err = 0;

	if (sweep->end_ns <= reading->window.start_ns || sweep->end_ns > reading->window.end_ns) {
		reading->previous = *sweep;
		return 0;
	}
	if (!is_hole)
		err = add_part(reading, &reading->previous,
			       (struct interval){ start_ns, middle_ns })
			      ?: add_part(reading, sweep,
					  (struct interval){ middle_ns, sweep->end_ns })
			      ?: add_beat(reading, sweep->finished_collective,
					  middle_ns);
	if (is_hole ? sweep->head_moved : sweep->entries_unseen || sweep->head_inferred)
		out->beat_ns = 0;
	if ((head ? head->end_ns : 0) != out->head_call.end_ns || sweep->head_moved)
		out->head_since_ns = sweep->end_ns;
	out->head_call = head ? *head : (struct span){ 0 };
	out->head_unknown = sweep->head_unknown || sweep->head_inferred;
	reading->previous = *sweep;
	return err;
}

static int measure_hole(struct reading *reading)
{
	number_list intervals = { 0 };
	uint64_t previous_ns = 0;
	int err = 0;

	VEC_FOR(sample, reading->findings->job->queue_samples) {
		if (err || !(sample->flags & QUEUE_ENDS_SWEEP))
			continue;
		if (previous_ns)
			err = VEC_PUSH(intervals, (double)(sample->time_ns - previous_ns));
		previous_ns = sample->time_ns;
	}
	reading->hole_ns = (uint64_t)MIN(MAX(HOLE_INTERVALS * quantile(&intervals, 0.5),
					     HOLE_STEP_SHARE * reading->findings->usual_step_ns),
					 (double)NS_PER_S);
	VEC_FREE(intervals);
	return err;
}

/* The first kept step may begin before the sampling does, and the rest of it is not typical. */
static uint64_t first_whole_step(const struct findings *findings)
{
	const struct job *job = findings->job;

	if (job->kept_steps.count && findings->steps.count > 1 &&
	    findings->steps.items[0].start_ns < job->first_sample_ns)
		return findings->steps.items[1].start_ns;
	return 0;
}

struct progress *progress_new(const struct findings *findings)
{
	struct progress *progress = calloc(1, sizeof(*progress));

	if (progress)
		progress->findings = findings;
	return progress;
}

int progress_add(struct progress *progress, struct interval window)
{
	const struct findings *findings = progress->findings;
	struct reading reading = { findings, progress, window,
				   .from_ns = first_whole_step(findings) };
	bool may_hang =
		window.end_ns == UINT64_MAX && findings->starvation.facts.end_state == END_PENDING;
	int err;

	VEC_FOR_WITHIN(call, findings->job->calls, end_ns, window) {
		struct collective_total *total;

		if (!call_is_collective(call->code))
			continue;
		total = collectives_total(&progress->collectives, findings->job, call);
		if (total &&
		    intervals_cover(&findings->covered,
				    (struct interval){ call->start_ns, call->start_ns + 1 }))
			collective_count(total, call);
		progress->calls++;
		progress->last_call = *call;
		progress->joins_groups |= !call_is_point_to_point(call->code);
	}
	if (!progress->calls && !may_hang)
		return 0;
	err = measure_hole(&reading) ?: sweeps_walk(findings->job, NULL, read_sweep, &reading);
	progress->covered_ns = intervals_cover(&findings->covered,
					       (struct interval){ reading.from_ns, UINT64_MAX });
	progress->blur_ns = progress->squares / (double)MAX(progress->seen_ns, 1);
	progress->collectives.cell_ns = progress->blur_ns;
	progress->collectives.scale = (double)intervals_cover(&findings->covered, ALL_TIME) /
				      MAX(progress->collectives.known_ns, 1);
	return err;
}

void progress_free(struct progress *progress)
{
	if (!progress)
		return;
	VEC_FREE(progress->seen);
	VEC_FREE(progress->waits);
	VEC_FREE(progress->beats);
	VEC_FREE(progress->collectives.totals);
	free(progress);
}

/* Waits that are shorter than a sample are hit by chance; longer ones err only at their ends. */
double progress_wait_variance(const struct progress *progress, struct interval range,
			      double wait_ns)
{
	size_t beats = VEC_COUNT_UNTIL(progress->beats, time_ns, range.end_ns) -
		       VEC_COUNT_UNTIL(progress->beats, time_ns, range.start_ns);

	return progress->blur_ns * MIN(wait_ns, progress->blur_ns * (double)(beats + 1) / 2);
}
