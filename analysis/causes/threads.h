/* The part that each thread plays for a job, and its timeline of causes. */
#pragma once

#include "analysis/causes/cause.h"
#include "analysis/causes/roles.h"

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
	bool runs_backward; /* it is one of autograd's */
	uint32_t upstream; /* for a consumer: the thread that feeds it */
	bool painted;
	slice_list slices; /* a layer; time that it leaves open is CAUSE_HOST_CODE */
	slice_list spare; /* the room that painting them took */
	size_t cursor;
};

/* What the whole recording shows of a thread's waits. */
struct thread_habits {
	bool reads_eventfd, has_run;
	bool takes_tasks; /* it was seen in the loop of a MindSpore stage, or woken by one */
	size_t blocks, late_blocks; /* on its eventfd; long after a send */
};

/* Start from zero, with `job` set. */
struct job_threads {
	const struct job *job;
	VEC(struct thread_habits) habits; /* as trace.threads */
	struct map wakers; /* keys: see waker_key() */
	struct thread_view *views; /* as trace.threads */
	uint32_t producer; /* the thread that drives the job */
	uint32_t dispatcher; /* the one that submits most */
	uint32_t forwarder; /* the driver's, if it is watched */
	VEC(uint64_t) launches; /* as job.ops */
	uint64_t gaps[64], sent_ns; /* between submissions, counted by their power of two */
	uint64_t usual_gap_ns; /* the median of those, rounded down likewise */
	bool trains; /* it runs a backward pass or an optimizer */
	uint64_t tokens; /* how often it sampled, as a model that generates text does */
};

/* Learns from the history of `extent`. */
int job_threads_learn(struct job_threads *threads, struct interval extent);
/* After all of it: gives each thread its part. */
int job_threads_cast(struct job_threads *threads);
/* Where threads take turns: the one that drove the job in `range`, while the producer did not. */
uint32_t job_threads_stand_in(const struct job_threads *threads, struct interval range);
/* How many timelines are worth a thread of their own. */
unsigned job_threads_long_to_paint(const struct job_threads *threads);
/* Once the trace holds other history. */
int job_threads_repaint(struct job_threads *threads);
void job_threads_unpaint(struct job_threads *threads);
void job_threads_free(struct job_threads *threads);
/* Paints the thread's timeline on first use. NULL: out of memory. */
struct thread_view *job_threads_view(struct job_threads *threads, uint32_t thread);

/* Why a thread was blocked. Its times are the absence's blocked part. */
struct slice explain_block(const struct job_threads *threads, const struct thread *thread,
			   size_t absence);
/* Who had the GIL, if the thread waited for it in this absence or right after; else 0. */
uint32_t gil_holder_around(const struct job *job, const struct thread *thread, size_t index);
bool reads_eventfd(const struct absence *absence);
enum channel channel_of(uint8_t class, uint8_t file_type, uint8_t socket_role);
/* For how much of `range` a watched thread wanted a CPU, and not just to spin. */
uint64_t thread_busy_ns(const struct thread *thread, struct interval range);
/* Appends to a layer what a thread's spins waited for. */
int explain_spins(const struct job_threads *threads, const struct thread *thread,
		  slice_list *layer);
/* Appends to a layer why a thread was runnable but not running. */
int explain_runnable(const struct job *job, const struct thread *thread, const slice_list *spins,
		     slice_list *layer);
/* Fills a view's slices by the one table of precedence. */
int paint_timeline(const struct job_threads *threads, const struct thread *thread,
		   struct thread_view *view);
