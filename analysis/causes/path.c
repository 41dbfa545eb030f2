#include "analysis/causes/path.h"

#include "analysis/trace/coverage.h"

#define MAX_HOPS 8
/* Up to this long after a send, a spinning consumer may still be busy with its own work. */
#define CONSUMER_WORK_NS (150 * NS_PER_US)
#define NEAR_SLICES 32

/* The first slice that ends after `time_ns`. Callers mostly move forward, and not far. */
static size_t seek(struct thread_view *view, uint64_t time_ns)
{
	const slice_list *slices = &view->slices;
	size_t at = view->cursor, limit = MIN(at + NEAR_SLICES, slices->count);

	while (at < limit && slices->items[at].end_ns <= time_ns)
		at++;
	if ((at && slices->items[at - 1].end_ns > time_ns) ||
	    (at < slices->count && slices->items[at].end_ns <= time_ns))
		at = VEC_COUNT_UNTIL(*slices, end_ns, time_ns);
	return view->cursor = at;
}

static int add_step(path_list *path, uint32_t thread, const struct slice *slice,
		    struct interval part)
{
	struct path_step *step;

	if (VEC_RESERVE(*path, path->count + 1))
		return -ENOMEM;
	step = &path->items[path->count++];
	step->slice = *slice;
	step->slice.start_ns = part.start_ns;
	step->slice.end_ns = part.end_ns;
	step->thread = thread;
	return 0;
}

static uint32_t producer_in(const struct job_threads *threads, struct interval range)
{
	const struct thread *usual = threads->job->trace->threads.items[threads->producer];
	bool is_alive =
		usual->born_ns < range.end_ns && (usual->exit_ns ?: UINT64_MAX) > range.start_ns;

	return is_alive ? threads->producer : job_threads_stand_in(threads, range);
}

/* A stage that needs the GIL, as MindSpore's do, is held up by whatever the producer does with it.
 */
static bool awaits_producers_gil(const struct job_threads *threads, const struct thread_view *view,
				 const struct slice *slice)
{
	return view->consumer && slice->cause == CAUSE_GIL &&
	       slice->subject_type == SUBJECT_THREAD && slice->subject == threads->producer;
}

/* NOLINTBEGIN(misc-no-recursion): at most MAX_HOPS deep */
static int follow(struct job_threads *threads, uint32_t thread, struct interval gap, int hops,
		  path_list *path)
{
	static const struct slice plain_code = { .cause = CAUSE_HOST_CODE };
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
		/* The tails show a send late, when the wait for the next one may have begun. */
		if (slices[i].flags & SLICE_FOLLOW &&
		    (!handover || slices[i].end_ns <= gap.end_ns)) {
			handover = &slices[i];
			at = i + 1;
		}
	}
	/*
	 * One that spins on its empty queue looks busy, but waits for the producer. Between bursts
	 * so does any, as its brief waits are not reported.
	 */
	may_spin =
		view->consumer && hops == MAX_HOPS && threads->producer &&
		view->upstream == threads->producer &&
		gap.end_ns - gap.start_ns > CONSUMER_WORK_NS &&
		((view->spins && !handover) || coverage_gap_in(threads->job, SOURCE_SYSCALLS, gap));
	if (handover) {
		struct interval dry = { gap.start_ns, MIN(handover->end_ns, gap.end_ns) };

		err = follow(threads, handover->subject, dry, hops - 1, path);
		gap.start_ns = dry.end_ns;
	}
	while (!err && gap.start_ns < gap.end_ns) {
		const struct slice *slice = &plain_code;
		struct interval part = { gap.start_ns, at < view->slices.count ? slices[at].start_ns
									       : UINT64_MAX };

		if (part.end_ns <= gap.start_ns) {
			slice = &slices[at++];
			part.end_ns = slice->end_ns;
		}
		gap.start_ns = part.end_ns = MIN(part.end_ns, gap.end_ns);
		if ((slice->flags & SLICE_FOLLOW || awaits_producers_gil(threads, view, slice)) &&
		    hops)
			err = follow(threads, slice->subject, part, hops - 1, path);
		else if (may_spin && slice->cause == CAUSE_HOST_CODE)
			err = follow(threads, producer_in(threads, part), part, hops - 1, path);
		else
			err = add_step(path, thread, slice, part);
	}
	return err;
}
/* NOLINTEND(misc-no-recursion) */

int path_explain(struct job_threads *threads, uint32_t thread, struct interval gap, path_list *path)
{
	return follow(threads, thread, gap, MAX_HOPS, path);
}
