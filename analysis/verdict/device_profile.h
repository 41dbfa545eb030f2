/* Where a job's device spent its time, added up one window after another. */
#pragma once

#include "analysis/device/modules.h"
#include "analysis/device/operators.h"

/* A zeroed one is empty. */
struct device_profile {
	struct kinds kinds;
	device_operators operators;
	module_tree modules;
	caller_list callers;
	/* These are NAN where unknown. */
	double flops_per_step;
	double peak_flops; /* of all its devices, at 16 bits */
	double mfu;
	size_t uncounted_kernels; /* in a step, whose arithmetic the shapes do not give */
};

struct findings;

/* `part` is covered, and in the window at hand. */
int device_profile_add(struct findings *findings, struct interval part);
/* Once the submissions are counted. */
int device_profile_finish(struct findings *findings);
/* Once the steps are compared. */
void device_profile_rate(struct findings *findings);
void device_profile_free(struct device_profile *profile);

/* The share of the job's active time in which the device was in a state. */
double device_state_share(const struct findings *findings, enum device_state state);
/* The share of its peak for that type which a kind reaches in `ns` for all its tasks, or NAN. */
double kind_peak_share(const struct findings *findings, const struct task_kind *kind, double ns);
