/* Starvation of one device of a process that drives several: the rest are taken out of view. */
#include "analysis/starvation/starvation.h"

static int keep_samples(const struct job *job, uint16_t device, struct job *view)
{
	size_t first = 0;
	uint16_t flags = 0;

	VEC_FOR(sample, job->queue_samples) {
		flags |= sample->flags & (QUEUE_ENDS_SWEEP | QUEUE_SWEEP_PARTIAL);
		if (job->queues.items[sample->queue].device == device &&
		    VEC_PUSH(view->queue_samples, *sample))
			return -ENOMEM;
		if (!(flags & QUEUE_ENDS_SWEEP))
			continue;
		if (view->queue_samples.count > first)
			VEC_BACK(view->queue_samples).flags |= flags;
		first = view->queue_samples.count;
		flags = 0;
	}
	return 0;
}

int starvation_measure_device(const struct job *job, uint16_t device, struct interval extent,
			      struct job *view, struct starvation *out)
{
	int err;

	*out = (struct starvation){ 0 };
	*view = *job;
	memset(&view->submissions, 0, sizeof(view->submissions));
	memset(&view->queue_samples, 0, sizeof(view->queue_samples));
	/* Neither a call nor the stored odds say which device they are about. */
	view->calls.count = view->idle_odds.count = 0;
	err = keep_samples(job, device, view);
	VEC_FOR(sent, job->submissions) {
		if (!err && job->queues.items[sent->queue].device == device)
			err = VEC_PUSH(view->submissions, *sent);
	}
	return err ?: starvation_measure(view, extent, NULL, out);
}

void starvation_view_free(struct job *view)
{
	VEC_FREE(view->submissions);
	VEC_FREE(view->queue_samples);
}
