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

/* `window` is the one at hand. */
int findings_add_memory_changes(struct findings *findings, struct interval window);
/* Once all are added. */
int findings_order_memory_changes(struct findings *findings);
