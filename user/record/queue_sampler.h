/* Samples the active queues of jobs on a thread of its own, and posts EVENT_QUEUE. */
#pragma once

#include <sched.h>
#include <sys/types.h>

#include "user/record/merge.h"

struct queue_sampler;

/* `hz` is the most; slow reads lower it. `procfs` and `merge` must outlive the sampler. */
int queue_sampler_start(const char *procfs, unsigned hz, struct merge *merge,
			struct queue_sampler **out);
/* Accepts NULL. False: its thread hangs in the driver, so `merge` must never be freed. */
bool queue_sampler_stop(struct queue_sampler *sampler);

/* Sets the CPUs that its thread may use. Accepts NULL. */
void queue_sampler_move(struct queue_sampler *sampler, const cpu_set_t *cpus, size_t size);

int queue_sampler_add(struct queue_sampler *sampler, pid_t pid);
int queue_sampler_remove(struct queue_sampler *sampler, pid_t pid);
/* The job has sent to this queue lately. `device` is as the job numbers it. */
int queue_sampler_saw_send(struct queue_sampler *sampler, pid_t pid, uint16_t device,
			   uint16_t queue);
/* Between bursts, no send tells of a queue's use. */
int queue_sampler_set_light(struct queue_sampler *sampler, pid_t pid, bool is_light);
/* From then on, the queues of its graphs are read too. */
int queue_sampler_saw_replay(struct queue_sampler *sampler, pid_t pid);
void queue_sampler_quicken(struct queue_sampler *sampler, bool is_quickened);

/* The mean pause after a sweep that takes `sweep_ns`. */
double queue_sampler_rest_ns(uint64_t asked_ns, double sweep_ns, bool is_light, bool is_quickened);
