/* Why a thread was not sending. docs/causes.md explains each. */
#pragma once

#include "analysis/support/intervals.h"

enum cause {
	CAUSE_HOST_CODE,
	CAUSE_PREEMPTED,
	CAUSE_THROTTLED,
	CAUSE_INTERRUPTS,
	CAUSE_MEMORY,
	CAUSE_IO,
	CAUSE_INPUT,
	CAUSE_GIL,
	CAUSE_LOCK,
	CAUSE_GC,
	CAUSE_SLEEP,
	CAUSE_SYNC,
	CAUSE_COPY,
	CAUSE_ALLOC,
	CAUSE_COMPILE,
	CAUSE_FORWARDER,
	CAUSE_UNKNOWN,
	CAUSE_PROFILER, /* our own cost */
	/* These two account for a step's time, but never for starved time. */
	CAUSE_DEVICE_WAIT,
	CAUSE_NO_WORK,
	CAUSES,
};

const char *cause_name(enum cause cause);
/* One character for text timelines. */
char cause_letter(enum cause cause);

/* While the device is idle, a wait for it has only yet to notice. */
static inline enum cause starved_cause(enum cause cause)
{
	return cause == CAUSE_DEVICE_WAIT ? CAUSE_SYNC : cause;
}

enum subject_type {
	SUBJECT_NONE,
	SUBJECT_THREAD,
	SUBJECT_TEXT,
	SUBJECT_CALL,
	SUBJECT_IOCTL,
	SUBJECT_GENERATION, /* as in struct event */
	SUBJECT_FACT,
};

/* Culprits that need no name from the capture. */
enum fact {
	FACT_PAGE_FAULTS,
	FACT_RECLAIM,
	FACT_COMPACTION,
	FACT_NUMA_MIGRATION,
	FACT_MAPPING,
	FACT_MEMORY_WAIT,
	FACT_YIELD_POLLING,
	FACT_FULL_RING,
	FACT_LOST_EVENTS,
	FACT_UNPAIRED,
	FACT_UNOBSERVED,
	FACT_STOPPED,
	FACT_IDLE_CPU,
	FACT_QUOTA_UNKNOWN,
	FACT_FORWARDER,
	FACT_FEEDER,
	FACT_PATHS,
	FACT_SHORT_CALLS,
	FACT_TASK_SLOT,
	FACT_OWN_PROBES,
	FACT_FROZEN,
	FACT_EMPTY_POLLS,
	FACT_ADDRESS_LOCK,
	FACT_FORKING,
	FACT_RECORDER,
	FACT_EARLY_CALL,
	FACT_DATASET,
};

/* What a thread waited on, by how well that fits a server's wait for a request. */
enum channel {
	CHANNEL_NONE,
	CHANNEL_CLIENT, /* a connection that it made itself, so it waits for a reply */
	CHANNEL_MEMORY, /* a lock, a condition or a spin */
	CHANNEL_STREAM, /* any other socket, a pipe or an event loop */
	CHANNEL_SERVER, /* a socket that listens or was accepted */
};

#define SLICE_FOLLOW 0x1 /* the subject, a thread, is the one to explain */
#define SLICE_MAYBE_NO_WORK 0x2 /* it counts as starved, but may be a wait for a request */
#define SLICE_ABOVE_RUNTIME 0x4 /* sampled as in SAMPLE_ABOVE_RUNTIME */
#define SLICE_OWN_WORK 0x8 /* host code in a stretch too long to be the launching of a task */
#define SLICE_EXPOSED 0x10 /* but for a sync, queued work would have hidden it */
#define SLICE_MAJOR_FAULT 0x20 /* I/O on a mapped file */

/* A stretch of one thread's time with one cause. */
struct slice {
	uint64_t start_ns, end_ns;
	uint32_t subject; /* the culprit */
	uint32_t python_stack;
	union {
		uint32_t kernel_stack;
		uint32_t awaited; /* at the end of a chain of waits: the thread at its start */
	};
	union {
		uint32_t peer; /* the thread at a file's other end, or that held a lock */
		uint32_t running_stack; /* for sync, whose own is `python_stack`: what ran then */
		uint32_t irq; /* for interrupts: 1 + the number of a hard one */
	};
	uint8_t cause, subject_type, flags, channel;
	uint8_t suffered; /* at the end of a chain of waits: the cause at its start */
	uint16_t cpu; /* for preempted */
};

typedef VEC(struct slice) slice_list;

static inline bool slices_agree(const struct slice *a, const struct slice *b)
{
	return a->cause == b->cause && a->subject == b->subject &&
	       a->subject_type == b->subject_type && a->python_stack == b->python_stack;
}

static inline bool slice_is_fact(const struct slice *slice, enum fact fact)
{
	return slice->subject_type == SUBJECT_FACT && slice->subject == fact;
}

/* The thread that it waited for, or 0. */
uint32_t slice_awaited(const struct slice *slice);

#define CULPRIT_SIZE 256

struct job;

/* Writes a thread as a culprit. */
void thread_describe(const struct job *job, uint32_t index, char out[CULPRIT_SIZE]);
/* Writes the culprit in words; "" if there is none. */
void culprit_describe(const struct job *job, const struct slice *slice, char out[CULPRIT_SIZE]);
/* The innermost frame of the job's own code in a Python stack, as "f (file:line)"; else "". */
void where_describe(const struct job *job, uint32_t python_stack, char out[CULPRIT_SIZE]);
