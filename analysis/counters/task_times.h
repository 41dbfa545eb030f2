/* When the device ran each of a job's submissions. Only --task-time can tell. */
#pragma once

#include "analysis/counters/counters.h"

struct timed_task {
	uint64_t start_ns, end_ns;
	size_t submission; /* in job.submissions */
};

struct task_times {
	VEC(struct timed_task) tasks; /* by start; empty where nothing was measured */
	struct interval window; /* from the first to the last */
	/* The unions of kernels and of collectives. */
	interval_list computing, communication;
};

/* Returns 0 or -ENOMEM; free `out` in either case. */
int task_times_join(const struct job *job, const struct counters *counters, struct task_times *out);
void task_times_free(struct task_times *times);

/* The vendor's Overlap Analysis. Copies and waits are free time, so that is more than starved. */
struct device_time {
	uint64_t computing_ns, communication_ns, not_overlapped_ns, free_ns;
};

/* Of the part of `range` that lies in the window. */
struct device_time task_times_within(const struct task_times *times, struct interval range);
