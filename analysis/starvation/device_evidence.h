/* What a job's device says about its starvation, on top of what the host saw. */
#pragma once

#include "analysis/starvation/bounds.h"

/* Follows starvation_measure(). Returns 0 or -ENOMEM. */
int starvation_ask_device(const struct job *job, const struct counters *counters,
			  const struct task_times *times, struct starvation *starvation);

/* With BASIS_COUNTERS, narrows the bounds that the proofs gave. */
void counted_bounds(const struct starved_sum *sum, const struct starvation *starvation,
		    double *low_ns, double *high_ns);

/* A part of the first, for a job with timed tasks. */
int starvation_from_task_log(const struct job *job, const struct device *device,
			     const struct task_times *times, struct starvation *starvation);
