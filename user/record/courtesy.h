/*
 * Keeps the recorder's threads off the CPUs on which a job is busy. There they would slow it, and
 * the queue sampler would see the job only while holding it up.
 */
#pragma once

#include <sched.h>

#include "user/record/queue_sampler.h"

#define COURTESY_CPUS 4096

struct cpu_mask {
	cpu_set_t sets[COURTESY_CPUS / CPU_SETSIZE];
};

struct courtesy {
	struct cpu_mask allowed, used;
	uint8_t samples[COURTESY_CPUS]; /* of jobs, since `counted_ns` */
	uint64_t counted_ns; /* 0 before the first update */
};

static inline void courtesy_saw_job_on(struct courtesy *courtesy, unsigned cpu)
{
	if (cpu < COURTESY_CPUS && courtesy->samples[cpu] < UINT8_MAX)
		courtesy->samples[cpu]++;
}

/* Moves the calling thread and the sampler's, which may be NULL. */
void courtesy_update(struct courtesy *courtesy, struct queue_sampler *sampler, unsigned sample_hz,
		     uint64_t now_ns);
/* Gives the calling thread its CPUs back. */
void courtesy_end(struct courtesy *courtesy);
