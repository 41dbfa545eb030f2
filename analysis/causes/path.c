#include "analysis/causes/path.h"

#define MAX_HOPS 6
/* Up to this long after a send, a spinning consumer may still be busy with its own work. */
#define CONSUMER_WORK_NS (150 * NS_PER_US)
#define NEAR_SLICES 4

/* The first slice that ends after `time_ns`. Callers mostly move forward in small steps. */
static size_t seek(struct thread_view *view, uint64_t time_ns)
{
	const slice_list *slices = &view->slices;
	size_t at = view->cursor;

	if (!at || slices->items[at - 1].end_ns <= time_ns) {
		for (size_t limit = at + NEAR_SLICES; at < limit; at++) {
			if (at == slices->count || slices->items[at].end_ns > time_ns)
				return view->cursor = at;
		}
	}
	return view->cursor = VEC_COUNT_UNTIL(*slices, end_ns, time_ns);
}

/* NOLINTBEGIN(misc-no-recursion): at most MAX_HOPS deep */
static int follow(struct job_threads *threads, uint32_t thread, struct interval gap, int hops,
		  path_list *path)
{
	struct thread_view *view = job_threads_view(threads, thread);
	const struct slice *slices, *handover = NULL;
	bool may_spin;
	size_t at;
	int err = 0;

	if (!view)
		return -ENOMEM;
	slices = view->slices.items;
	at = seek(view, gap.start_ns);
	/* Whatever a consumer did before it last ran dry, it had nothing to send. */
	for (size_t i = at;
	     view->consumer && hops && i < view->slices.count && slices[i].start_ns < gap.end_ns;
	     i++) {
		if (slices[i].flags & SLICE_FOLLOW) {
			handover = &slices[i];
			at = i + 1;
		}
	}
	/* One that spins on its empty queue looks busy, but waits for the producer. */
	may_spin = view->spins && !handover && hops == MAX_HOPS && threads->producer &&
		   gap.end_ns - gap.start_ns > CONSUMER_WORK_NS;
	if (handover) {
		struct interval dry = { gap.start_ns, MIN(handover->end_ns, gap.end_ns) };

		err = follow(threads, handover->subject, dry, hops - 1, path);
		gap.start_ns = dry.end_ns;
	}
	while (!err && gap.start_ns < gap.end_ns) {
		struct path_step step = { .thread = thread };
		uint64_t end_ns = at < view->slices.count ? slices[at].start_ns : UINT64_MAX;

		if (end_ns <= gap.start_ns) {
			step.slice = slices[at++];
			end_ns = step.slice.end_ns;
		}
		step.slice.start_ns = gap.start_ns;
		gap.start_ns = step.slice.end_ns = MIN(end_ns, gap.end_ns);
		if (step.slice.flags & SLICE_FOLLOW && hops)
			err = follow(threads, step.slice.subject,
				     (struct interval){ step.slice.start_ns, step.slice.end_ns },
				     hops - 1, path);
		else if (may_spin && step.slice.cause == CAUSE_HOST_CODE)
			err = follow(threads, threads->producer,
				     (struct interval){ step.slice.start_ns, step.slice.end_ns },
				     hops - 1, path);
		else
			err = VEC_PUSH(*path, step);
	}
	return err;
}
/* NOLINTEND(misc-no-recursion) */

int path_explain(struct job_threads *threads, uint32_t thread, struct interval gap, path_list *path)
{
	return follow(threads, thread, gap, MAX_HOPS, path);
}
