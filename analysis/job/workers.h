/* How each of a DataLoader's workers spent its time. */
#pragma once

#include "analysis/causes/threads.h"

struct worker_line {
	uint32_t stack;
	uint64_t ns;
};

struct worker {
	uint32_t thread;
	uint64_t busy_ns, preempted_ns;
	uint64_t blocked_ns; /* amid its work, as in I/O or a sleep */
	uint64_t idle_ns; /* it waited for orders, or for room for its batch */
	VEC(struct worker_line) lines; /* of its busy and blocked time; sorted at the end */
};

typedef VEC(struct worker) worker_list;

/* `part` must be at hand. */
int workers_add(worker_list *workers, struct job_threads *threads, struct interval part);
void workers_finish(worker_list *workers);
void workers_free(worker_list *workers);
