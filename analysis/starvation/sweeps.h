/* Joins samples of a job's queues with its submissions. A sweep is one round of all of them. */
#pragma once

#include "analysis/device/heads.h"

enum sweep_state {
	SWEEP_UNKNOWN, /* a partial one that found no work */
	SWEEP_EMPTY,
	SWEEP_PENDING,
};

struct sweep {
	uint64_t start_ns, end_ns; /* the queues were read somewhere in here */
	enum sweep_state state;
	bool is_partial; /* a queue that may hold work was not read */
	bool head_moved, tail_moved; /* since the sweep before */
	bool graph_moved; /* on a queue that the host does not feed */
	bool graph_lapped; /* such a head went back */
	size_t submitted; /* by `end_ns` */
	/* If pending: since when one unfinished task has been there; 0 if that is not known. */
	uint64_t busy_since_ns;
	/* If empty: the oldest submission that the hardware has yet to get, or NO_SUBMISSION. */
	size_t undelivered;
	bool forwarded; /* its queue has a forwarder */
	/* A collective at the head of a queue, or NO_SUBMISSION. See also earlier_tasks.h. */
	size_t collective;
	size_t finished_collective; /* the newest that a head has just passed, or NO_SUBMISSION */
	bool head_unknown; /* some head is at a task that was not recorded, nor one like it */
	bool head_inferred; /* some head's task is known only by its place in the step */
	bool only_communication; /* every pending queue is at a collective or a wait for one */
	uint32_t entries_seen; /* how far the tails moved */
	uint32_t entries_unseen; /* of those, what was sent while the send probe was off */
};

/* Fills in `heads`, unless that is NULL. Stops when `visit` returns non-0, and returns that. */
int sweeps_walk(const struct job *job, struct heads *heads,
		int (*visit)(void *context, const struct sweep *sweep), void *context);

/* A kept step is stored with the sweeps on either side of it, if they are no further off. */
#define SWEEP_REACH_NS (100 * NS_PER_MS)

/* When the last sweep began that had ended by `time_ns`; `time_ns` if there is none in reach. */
uint64_t sweep_before(const struct job *job, uint64_t time_ns);
/* When the first sweep ended that began after `time_ns`; 0 if there is none in reach. */
uint64_t sweep_after(const struct job *job, uint64_t time_ns);
