#include "analysis/steps/light/tails.h"

int tails_advance(struct tails *tails, const struct job *job)
{
	const struct queue_sample *samples = job->queue_samples.items;
	size_t first = VEC_COUNT_UNTIL(job->queue_samples, time_ns, tails->last.end_ns),
	       last = first;

	while (last < job->queue_samples.count && !(samples[last].flags & QUEUE_ENDS_SWEEP))
		last++;
	if (last == job->queue_samples.count)
		return 0;
	while (tails->queues.count < job->queues.count) {
		if (VEC_PUSH(tails->queues, (struct queue_tail){ 0 }))
			return -ENOMEM;
	}
	for (const struct queue_sample *sample = &samples[first]; sample <= &samples[last];
	     sample++) {
		struct queue_tail *queue = &tails->queues.items[sample->queue];
		uint32_t moved = queue->is_known
					 ? ring_distance(queue->tail, sample->tail, sample->depth)
					 : 0;

		*queue = (struct queue_tail){ queue->entries + moved, sample->tail,
					      !(sample->flags & QUEUE_FREED) };
		tails->last.entries += moved;
	}
	tails->last.start_ns = samples[last].time_ns - samples[last].read_ns;
	tails->last.end_ns = samples[last].time_ns;
	return 1;
}
