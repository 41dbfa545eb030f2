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

struct recorder_affinity {
	struct cpu_mask allowed, used;
	uint8_t samples[COURTESY_CPUS]; /* of jobs, since `counted_ns` */
	bool has_spare_cores; /* for each of the recorder's threads, and one for the rest */
	uint64_t counted_ns; /* 0 before the first update */
};

static inline void recorder_affinity_saw_job_on(struct recorder_affinity *affinity, unsigned cpu)
{
	if (cpu < COURTESY_CPUS && affinity->samples[cpu] < UINT8_MAX)
		affinity->samples[cpu]++;
}

/* Moves the calling thread and the sampler's, which may be NULL. */
void recorder_affinity_update(struct recorder_affinity *affinity, struct queue_sampler *sampler,
			      unsigned sample_hz, uint64_t now_ns);
/* Gives the calling thread its CPUs back. */
void recorder_affinity_end(struct recorder_affinity *affinity);
