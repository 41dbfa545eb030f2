/* Where a job's launch path ran, and where else it could have. */
#pragma once

#include <sched.h>

#include "analysis/causes/threads.h"

#define NO_NODE (-1)

struct thread_placement {
	uint32_t thread;
	const char *affinity; /* as taskset takes it; NULL if it is unknown */
	cpu_set_t ran_on;
	cpu_set_t mostly_on; /* for a tenth of its running time or more */
	uint64_t migrations; /* at least: those between the naps of a polling sync are not seen */
	double remote_share; /* of its running time, off the device's node; NaN if unknown */
};

struct cpu_placement {
	struct thread_placement threads[2]; /* the one that submits, then the one that feeds it */
	size_t thread_count;
	int device_node; /* or NO_NODE */
	cpu_set_t device_cpus;
	bool knows_idle;
	cpu_set_t idle_cpus; /* over the whole recording */
	bool knows_interrupts;
	uint64_t driver_interrupts, interrupts_on_dispatch;
};

/* How long the thread that submits and the one that feeds it ran on each CPU. Start from zero. */
struct cpu_times {
	uint64_t ran_ns[2][CPU_SETSIZE], migrations[2];
};

void cpu_times_add(struct cpu_times *times, const struct job_threads *threads,
		   struct interval range);
void cpu_placement_measure(const struct job_threads *threads, const struct cpu_times *times,
			   struct cpu_placement *out);
/* The idle CPUs on the device's node, or all idle ones if it has none. True for the former. */
bool cpu_placement_free_cpus(const struct cpu_placement *placement, cpu_set_t *out);
