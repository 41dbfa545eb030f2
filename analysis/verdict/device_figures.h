/* What the devices' counters, task logs and ioctls say of one job. */
#pragma once

#include "analysis/verdict/findings.h"

/* The mean over the job's devices; a process's memory is the job's own. NaN where unknown. */
double job_counter(const struct findings *findings, const char *name, const interval_list *ranges);

struct device_time job_device_time(const struct findings *findings);

/* `window` is the one at hand. */
int findings_add_memory_changes(struct findings *findings, struct interval window);
/* Once all are added. */
int findings_order_memory_changes(struct findings *findings);
