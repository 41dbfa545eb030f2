/* What the devices' counters, task logs and ioctls say of one job. */
#pragma once

#include "analysis/verdict/findings.h"

/* The mean over the job's devices; a process's memory is the job's own. NaN where unknown. */
double job_counter(const struct findings *findings, const char *name, const interval_list *ranges);

struct operator_time {
	char name[128];
	uint64_t count, total_ns, longest_ns;
};

typedef VEC(struct operator_time) operator_times;

/* Of the tasks that were timed, longest first. The caller frees the list in any case. */
int operator_times_list(const struct findings *findings, operator_times *out);
struct device_time job_device_time(const struct findings *findings);

struct memory_change {
	uint64_t start_ns, end_ns;
	uint64_t address, bytes; /* 0 where unknown */
	bool frees;
};

typedef VEC(struct memory_change) memory_changes;

/* The driver's allocations and frees, by time. The caller frees the list in any case. */
int memory_changes_list(const struct findings *findings, memory_changes *out);
