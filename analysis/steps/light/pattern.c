#include "analysis/steps/light/pattern.h"

#include "analysis/support/statistics.h"
#include "analysis/trace/coverage.h"

#define MOST_SYNC_PLACES 256

/* What two steps must share to be alike. */
struct shape {
	int64_t entries;
	uint64_t queues; /* a hash of how the entries are spread over them */
};

static struct shape shape_of(const struct job *job, struct interval step)
{
	struct shape shape = { 0 };

	VEC_FOR_WITHIN(sent, job->submissions, time_ns, step) {
		shape.entries += sent->entries;
		shape.queues += sent->entries * hash_mix(1, sent->queue);
	}
	return shape;
}

/* Returns the latest step of the most common size. */
static struct interval find_usual_step(const struct job *job, const interval_list *steps,
				       struct step_pattern *out, bool *has_fixed_queues)
{
	struct interval usual = VEC_BACK(*steps);
	struct shape shapes[MOST_PATTERN_STEPS];
	size_t most = 0;

	for (size_t i = 0; i < steps->count; i++)
		shapes[i] = shape_of(job, steps->items[i]);
	for (size_t i = 0; i < steps->count; i++) {
		size_t equal = 0, alike = 0;

		for (size_t other = 0; other < steps->count; other++) {
			equal += shapes[other].entries == shapes[i].entries;
			alike += shapes[other].queues == shapes[i].queues;
		}
		if (equal < most)
			continue;
		most = equal;
		usual = steps->items[i];
		out->entries = shapes[i].entries;
		*has_fixed_queues = alike == equal;
	}
	out->is_steady = out->entries && 4 * most >= 3 * steps->count;
	return usual;
}

static bool may_anchor(const struct span *call, unsigned sources)
{
	return source_of_call(call->code) & sources &&
	       (call_is_sync(call->code) || call->code == CALL_COPY || call->code == CALL_REPLAY);
}

static void find_anchor(const struct job *job, const interval_list *steps, struct interval usual,
			unsigned sources, struct step_pattern *out)
{
	size_t alike = 0;

	VEC_FOR_WITHIN(call, job->calls, end_ns, usual) {
		if (!may_anchor(call, sources))
			continue;
		out->anchor = call->code;
		out->ends_at_anchor = call->end_ns == usual.end_ns;
	}
	VEC_FOR_WITHIN(call, job->calls, end_ns, usual)
		out->anchors += call->code == out->anchor;
	VEC_FOR(step, *steps) {
		uint32_t count = 0;

		VEC_FOR_WITHIN(call, job->calls, end_ns, *step)
			count += call->code == out->anchor;
		alike += count == out->anchors;
	}
	if (4 * alike < 3 * steps->count)
		out->anchors = 0;
}

static int take_tasks(const struct job *job, struct interval step, bool has_fixed_queues,
		      struct step_pattern *out)
{
	VEC_FOR_WITHIN(sent, job->submissions, time_ns, step) {
		if (!out->counts.submissions++)
			out->first_op = sent->op;
		out->last_op = sent->op;
		out->counts.launches += sent->class == TASK_KERNEL;
		out->counts.copies += sent->class == TASK_COPY;
		for (unsigned i = 0; has_fixed_queues && i < sent->entries; i++) {
			if (VEC_PUSH(out->queues.items[sent->queue].classes, sent->class))
				return -ENOMEM;
		}
	}
	return 0;
}

static int take_calls(const struct job *job, struct interval step, struct step_pattern *out)
{
	uint64_t since_ns = step.start_ns;
	int64_t place = 0;

	VEC_FOR_WITHIN(call, job->calls, end_ns, step) {
		out->counts.copies += call->code == CALL_COPY;
		if (!call_is_sync(call->code) || out->sync_places.count == MOST_SYNC_PLACES)
			continue;
		place += shape_of(job, (struct interval){ since_ns, call->end_ns }).entries;
		since_ns = call->end_ns;
		if (VEC_PUSH(out->sync_places, place))
			return -ENOMEM;
	}
	return 0;
}

/* A tail is never ahead of the sends, so the sweep in which it is furthest on joins the two. */
static int find_origins(const struct job *job, struct interval span, struct step_pattern *out)
{
	size_t next = VEC_COUNT_UNTIL(job->submissions, time_ns, span.start_ns);
	int64_t *sent = calloc(job->queues.count + 1, sizeof(*sent));
	struct tails *tails = &out->tails;
	int more = sent ? 1 : -ENOMEM;

	VEC_FOR(queue, out->queues)
		queue->origin = INT32_MIN;
	tails->last.end_ns = span.start_ns;
	while (more > 0 && tails->last.end_ns < span.end_ns) {
		uint64_t until_ns = span.end_ns;

		more = tails_advance(tails, job);
		if (more > 0)
			until_ns = MIN(until_ns, tails->last.end_ns);
		for (; more >= 0 && next < job->submissions.count &&
		       job->submissions.items[next].time_ns <= until_ns;
		     next++)
			sent[job->submissions.items[next].queue] +=
				job->submissions.items[next].entries;
		for (size_t i = 0; more > 0 && until_ns < span.end_ns && i < tails->queues.count;
		     i++) {
			if (tails->queues.items[i].is_known)
				out->queues.items[i].origin =
					MAX(out->queues.items[i].origin,
					    tails->queues.items[i].entries - sent[i]);
		}
	}
	for (size_t i = 0; sent && i < out->queues.count; i++) {
		struct queue_pattern *queue = &out->queues.items[i];

		/* The tails cannot count a queue that was never read. */
		out->is_steady &= queue->origin != INT32_MIN || !sent[i];
		queue->origin = queue->origin == INT32_MIN ? 0 : queue->origin + sent[i];
		out->origin += queue->origin;
	}
	free(sent);
	return MIN(more, 0);
}

int step_pattern_learn(const struct job *job, const interval_list *steps, unsigned sources,
		       struct step_pattern *out)
{
	struct interval span = { steps->items[0].start_ns, VEC_BACK(*steps).end_ns }, usual;
	bool has_fixed_queues = false;
	number_list lengths = { 0 };
	int err = 0;

	*out = (struct step_pattern){ 0 };
	usual = find_usual_step(job, steps, out, &has_fixed_queues);
	find_anchor(job, steps, usual, sources, out);
	while (!err && out->queues.count < job->queues.count)
		err = VEC_PUSH(out->queues, (struct queue_pattern){ 0 });
	VEC_FOR(step, *steps)
		err = err ?: VEC_PUSH(lengths, (double)(step->end_ns - step->start_ns));
	out->step_ns = (uint64_t)quantile(&lengths, 0.5);
	VEC_FREE(lengths);
	return err ?: take_tasks(job, usual, has_fixed_queues, out) ?: take_calls(job, usual, out) ?: find_origins(job, span, out);
}

void step_pattern_free(struct step_pattern *pattern)
{
	VEC_FOR(queue, pattern->queues)
		VEC_FREE(queue->classes);
	VEC_FREE(pattern->queues);
	VEC_FREE(pattern->sync_places);
	VEC_FREE(pattern->tails.queues);
	*pattern = (struct step_pattern){ 0 };
}
