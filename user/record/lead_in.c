#include "user/record/lead_in.h"

#include "analysis/support/text.h"

bool uses_collectives(const struct job *job)
{
	VEC_FOR(op, job->ops) {
		if (text_starts_with(op->type, "Hccl"))
			return true;
	}
	return false;
}

/* The tasks that were pending at some instant. */
struct pending {
	uint64_t since_ns; /* when the oldest was sent; 0 if that is not known */
	/* A queue with no collective, whose tasks the analysis will not infer, had an unseen one.
	 */
	bool hides_a_wait;
};

static void add_pending(const struct job *job, const struct queue_sample *sample,
			struct pending *pending)
{
	size_t sent = VEC_COUNT_UNTIL(job->submissions, time_ns, sample->time_ns);
	uint32_t left = queue_sample_pending(sample);
	bool has_collectives = false;

	if (!left || !job->queues.items[sample->queue].fed)
		return;
	while (sent && left) {
		const struct submission *submission = &job->submissions.items[--sent];

		if (submission->queue != sample->queue)
			continue;
		left -= MIN(left, submission->entries);
		has_collectives |= submission->class == TASK_COLLECTIVE;
	}
	pending->since_ns = left ? 0 : MIN(pending->since_ns, job->submissions.items[sent].time_ns);
	pending->hides_a_wait |= left && !has_collectives;
}

static bool ends_sweep(const struct queue_sample *sample)
{
	return sample->flags & QUEUE_ENDS_SWEEP;
}

/* Each queue has its own lag: DDP's compute stream runs on while its first bucket waits. */
static struct pending pending_at(const struct job *job, uint64_t time_ns)
{
	const struct queue_sample *samples = job->queue_samples.items;
	size_t next = VEC_COUNT_UNTIL(job->queue_samples, time_ns, time_ns);
	struct pending pending = { next ? time_ns : 0, false };

	/*
	 * The sweep before may be older than the tasks, and the one after may have missed them. The
	 * instant may also fall within one, so this reads on to a second end in both directions.
	 */
	for (size_t at = next, ends = 0; at && (ends += ends_sweep(&samples[at - 1])) < 2; at--)
		add_pending(job, &samples[at - 1], &pending);
	for (size_t at = next, ends = 0; at < job->queue_samples.count && ends < 2; at++) {
		add_pending(job, &samples[at], &pending);
		ends += ends_sweep(&samples[at]);
	}
	return pending;
}

uint64_t lead_in_of(const struct job *job, uint64_t start_ns)
{
	uint64_t reach_ns;

	if (!uses_collectives(job))
		return start_ns;
	/* The margin is for tasks that the hardware's tail did not show yet. */
	reach_ns = start_ns - pending_at(job, start_ns).since_ns + MARGIN_NS;
	return start_ns - MIN(MIN(reach_ns, MAX_LEAD_IN_NS), start_ns);
}

bool lead_in_hides_a_wait(const struct job *job, uint64_t start_ns)
{
	return uses_collectives(job) && pending_at(job, start_ns).hides_a_wait;
}
