/* Counts a job's ring entries by its queues' tails, which needs no send probe. */
#pragma once

#include "analysis/trace/trace.h"

struct queue_tail {
	int64_t entries;
	uint16_t tail;
	bool is_known;
};

/* One round of the queues. */
struct tail_reading {
	uint64_t start_ns, end_ns;
	int64_t entries; /* of all queues */
};

/* Start from zero, with `last.end_ns` set to the time to read on from. */
struct tails {
	VEC(struct queue_tail) queues; /* as job.queues */
	struct tail_reading last;
};

/* Reads the next whole sweep into `last`. Returns 1, 0 if there is none yet, or -ENOMEM. */
int tails_advance(struct tails *tails, const struct job *job);
