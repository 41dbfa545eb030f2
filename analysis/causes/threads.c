#include "analysis/causes/threads.h"

#include "analysis/support/parallel.h"
#include "analysis/support/text.h"
#include "hal/abi/symbols.h"

/* TASK_QUEUE_ENABLE=2 spins for 200,000 looks; without it acl_thread blocks at once. */
#define SPIN_NS (200 * NS_PER_US)
#define MANY_ABSENCES 20000

bool serves_interrupts(const struct trace *trace, const struct thread *thread)
{
	const char *name = trace_text(trace, thread->name);

	return text_starts_with(name, "ksoftirqd/") || text_starts_with(name, "irq/");
}

bool reads_eventfd(const struct absence *absence)
{
	return absence->class == SYSCALL_READ && absence->file_type == FILE_EVENTFD;
}

static bool is_consumer(const struct trace *trace, const struct thread *thread)
{
	if (is_consumer_thread(trace_text(trace, thread->name)))
		return true;
	if (!thread->submits || thread->syncs || thread->tid == thread->pid)
		return false;
	VEC_FOR(absence, thread->absences) {
		if (reads_eventfd(absence))
			return true;
	}
	return false;
}

/* The variable may have been set after exec, where we cannot see it. */
static bool spins(const struct job *job, const struct thread *thread)
{
	size_t blocks = 0, late_blocks = 0, sent = 0;

	if (property_number(job_property(job, PROPERTY_ENV_PREFIX "TASK_QUEUE_ENABLE"), 1) == 2)
		return true;
	VEC_FOR(absence, thread->absences) {
		while (sent < job->submissions.count &&
		       job->submissions.items[sent].time_ns <= absence->start_ns)
			sent++;
		if (!reads_eventfd(absence) || !sent)
			continue;
		blocks++;
		late_blocks +=
			job->submissions.items[sent - 1].time_ns + SPIN_NS < absence->start_ns;
	}
	return late_blocks * 2 > blocks;
}

/* HCCL's watchdog queues calls too, but they only destroy events. */
static bool is_watchdog(const struct trace *trace, uint32_t thread)
{
	return text_starts_with(thread_name(trace, thread), "hccl_watchdog");
}

static void mark_producers(struct job_threads *threads, const struct thread *consumer)
{
	const struct trace *trace = threads->job->trace;
	bool has_eventfd = false;

	VEC_FOR(absence, consumer->absences)
		has_eventfd |= reads_eventfd(absence);
	/* Whoever else wakes a consumer with an eventfd only released a lock. */
	VEC_FOR(absence, consumer->absences) {
		bool feeds = has_eventfd ? reads_eventfd(absence) : absence->class == SYSCALL_FUTEX;

		if (feeds && trace->threads.items[absence->waker]->pid == consumer->pid &&
		    !is_watchdog(trace, absence->waker))
			threads->views[absence->waker].on_path = true;
	}
}

static bool has_run(const struct thread *thread)
{
	return thread->samples.count ||
	       (thread->absences.count && !(thread->absences.items[0].flags & OFF_CPU_OPEN));
}

/*
 * Autograd starts a thread for each device of the host, and only that of the job's device works.
 * If none has run, as in a hang, any of them may be the one.
 */
static void mark_backward_threads(struct job_threads *threads)
{
	const struct trace *trace = threads->job->trace;
	bool found = false;

	for (int must_have_run = 1; must_have_run >= 0 && !found; must_have_run--) {
		VEC_FOR(item, trace->threads) {
			const struct thread *thread = *item;

			if (thread->pid == threads->job->pid &&
			    is_backward_thread(trace_text(trace, thread->name)) &&
			    (!must_have_run || has_run(thread)))
				found = threads->views[thread->index].on_path = true;
		}
	}
}

static void choose_producer(struct job_threads *threads)
{
	const struct job *job = threads->job;
	int best = 0;

	VEC_FOR(item, job->trace->threads) {
		const struct thread *thread = *item;
		const struct thread_view *view = &threads->views[thread->index];
		bool is_main = thread->tid == job->pid && thread->exit_ns == job->exit_ns;
		/* A backward thread works only while the one that called it waits. */
		bool leads =
			view->on_path && !is_backward_thread(trace_text(job->trace, thread->name));
		int merit = 1 + 4 * leads + 2 * thread->syncs + is_main;

		if (thread->pid == job->pid && !view->consumer && merit > best) {
			best = merit;
			threads->producer = thread->index;
		}
	}
	threads->views[threads->producer].on_path = threads->producer != 0;
}

static bool is_long_to_paint(const struct job_threads *threads, size_t thread)
{
	return threads->views[thread].on_path &&
	       threads->job->trace->threads.items[thread]->absences.count >= MANY_ABSENCES;
}

static int paint_if_long(void *threads, size_t thread)
{
	return !is_long_to_paint(threads, thread) || job_threads_view(threads, thread) ? 0
										       : -ENOMEM;
}

/* The launch path's timelines will be needed, and none depends on another. */
static int paint_side_by_side(struct job_threads *threads)
{
	size_t count = threads->job->trace->threads.count;
	unsigned long_ones = 0;

	for (size_t thread = 0; thread < count; thread++)
		long_ones += is_long_to_paint(threads, thread);
	return long_ones > 1 ? parallel_for(count, long_ones, paint_if_long, threads) : 0;
}

int job_threads_init(struct job_threads *threads, const struct job *job)
{
	const struct trace *trace = job->trace;

	*threads = (struct job_threads){ .job = job };
	threads->views = calloc(trace->threads.count, sizeof(*threads->views));
	if (!threads->views)
		return -ENOMEM;
	VEC_FOR(item, trace->threads) {
		const struct thread *thread = *item;
		struct thread_view *view = &threads->views[thread->index];

		if (thread->pid != job->pid)
			continue;
		view->consumer = is_consumer(trace, thread);
		view->on_path |= view->consumer || thread->submits || thread->syncs;
		if (view->consumer) {
			view->spins = spins(job, thread);
			mark_producers(threads, thread);
		}
	}
	mark_backward_threads(threads);
	choose_producer(threads);
	return paint_side_by_side(threads);
}

void job_threads_free(struct job_threads *threads)
{
	for (size_t i = 0; threads->views && i < threads->job->trace->threads.count; i++)
		VEC_FREE(threads->views[i].slices);
	free(threads->views);
	threads->views = NULL;
}

struct thread_view *job_threads_view(struct job_threads *threads, uint32_t thread)
{
	struct thread_view *view = &threads->views[thread];

	if (!view->painted &&
	    paint_timeline(threads, threads->job->trace->threads.items[thread], &view->slices))
		return NULL;
	view->painted = true;
	return view;
}
