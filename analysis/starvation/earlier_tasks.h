/*
 * A host that runs ahead leaves thousands of tasks in a queue before a recording or a kept step
 * begins, and the device may take longer over them than that lasts. The job repeats itself, so each
 * is taken to be like the one a whole number of periods later.
 */
#pragma once

#include "analysis/starvation/sweeps.h"

struct earlier_tasks {
	VEC(size_t) period; /* the submission behind each ring entry; empty if none was found */
	int64_t first_entry; /* of the period */
};

/*
 * The period is `kept` or, if that is NULL, is searched for; in a job with collectives, only
 * their queues get one. The job's first `submitted` submissions put `entries` on the queue.
 */
int earlier_tasks_learn(const struct job *job, uint16_t queue, const struct kept_step *kept,
			size_t submitted, uint64_t entries, struct earlier_tasks *out);
/* What stands for an entry, or NO_SUBMISSION. The first recorded one is 0. */
size_t earlier_task_like(const struct earlier_tasks *tasks, int64_t entry);
