/* The part that each thread plays for a job, and its timeline of causes. */
#pragma once

#include "analysis/causes/cause.h"
#include "analysis/trace/trace.h"

/* The probes name every rival of a longer wait; for a shorter one, the first or last will do. */
#define NOTABLE_WAIT_NS (100 * NS_PER_US)

/* The little that it then waited for a CPU is the cost of blocking, and nobody's preemption. */
static inline bool woke_promptly(const struct absence *absence)
{
	return absence->ready_ns > absence->start_ns &&
	       absence->end_ns - absence->ready_ns < NOTABLE_WAIT_NS;
}

struct thread_view {
	bool on_path; /* it submits, syncs or feeds a thread that does */
	bool consumer; /* it submits what another thread queued, as acl_thread does */
	bool spins; /* a consumer that polls its empty queue for a while before it blocks */
	bool painted;
	slice_list slices; /* a layer; time that it leaves open is CAUSE_HOST_CODE */
	size_t cursor;
};

struct job_threads {
	const struct job *job;
	struct thread_view *views; /* as trace.threads */
	uint32_t producer; /* the thread that drives the job */
};

int job_threads_init(struct job_threads *threads, const struct job *job);
void job_threads_free(struct job_threads *threads);
/* Paints the thread's timeline on first use. NULL: out of memory. */
struct thread_view *job_threads_view(struct job_threads *threads, uint32_t thread);

/* Why a thread was blocked. Its times are the absence's blocked part. */
struct slice explain_block(const struct job_threads *threads, const struct thread *thread,
			   size_t absence);
/* Who had the GIL, if the thread waited for it in this absence or right after; else 0. */
uint32_t gil_holder_around(const struct job *job, const struct thread *thread, size_t index);
/* ksoftirqd or a threaded IRQ handler, which do an interrupt's work as a task. */
bool reads_eventfd(const struct absence *absence);
bool serves_interrupts(const struct trace *trace, const struct thread *thread);
/* Appends to a layer why a thread was runnable but not running. */
int explain_runnable(const struct job *job, const struct thread *thread, slice_list *layer);
/* Fills a view's slices by the one table of precedence. */
int paint_timeline(const struct job_threads *threads, const struct thread *thread,
		   slice_list *slices);
