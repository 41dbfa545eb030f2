/*
 * One job's hardware queues. It may own thousands, so the driver's list only serves to find them,
 * and just the active ones are read each time. A sweep says if one could not be read.
 */
#pragma once

#include <sys/types.h>

#include "user/record/merge.h"

struct job_queues;

struct job_queues *job_queues_new(const char *procfs, pid_t pid, struct merge *merge);
void job_queues_free(struct job_queues *job);
pid_t job_queues_pid(const struct job_queues *job);

void job_queues_saw_send(struct job_queues *job, uint16_t device, uint16_t id);
/*
 * Reads the list again if a send was to an unknown queue, or if no send shows the way.
 * A `slowness` over 1 makes that so many times rarer.
 */
void job_queues_discover(struct job_queues *job, unsigned slowness);
/* Reads and posts each active queue. */
void job_queues_sweep(struct job_queues *job);
void job_queues_set_light(struct job_queues *job, bool is_light);
bool job_queues_are_light(const struct job_queues *job);
void job_queues_saw_replay(struct job_queues *job);
