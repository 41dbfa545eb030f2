#include "analysis/causes/task_slots.h"

/* Slots come back in batches, so up to this part of them may look free while none is. */
#define UNRECYCLED_PART 8
#define LEAST_UNRECYCLED 2
/* Two samples say nothing of the time between them if it is longer. */
#define LONGEST_PAUSE_NS (200 * NS_PER_MS)

static bool is_full(const struct job *job, const struct queue_sample *sample)
{
	unsigned slots = task_slots(job->chip, sample->depth);

	return job->queues.items[sample->queue].fed &&
	       queue_sample_pending(sample) + MAX(slots / UNRECYCLED_PART, LEAST_UNRECYCLED) >=
		       slots;
}

int task_slots_taken(const struct job *job, interval_list *out)
{
	uint64_t *full_ns = calloc(job->queues.count + 1, sizeof(*full_ns));
	int err = full_ns ? 0 : -ENOMEM;

	for (size_t i = 0; !err && i < job->queue_samples.count; i++) {
		const struct queue_sample *sample = &job->queue_samples.items[i];
		uint64_t since_ns = full_ns[sample->queue];

		full_ns[sample->queue] = is_full(job, sample) ? sample->time_ns : 0;
		if (since_ns && full_ns[sample->queue] &&
		    since_ns + LONGEST_PAUSE_NS > sample->time_ns)
			err = VEC_PUSH(*out, (struct interval){ since_ns, sample->time_ns });
	}
	free(full_ns);
	intervals_merge(out);
	return err;
}
