/* What holds a device-bound job back, as far as the counters tell. */
#pragma once

#include "analysis/support/sentence.h"
#include "analysis/verdict/findings.h"

struct device_limit {
	/* "frequency", "pcie", "hbm_bandwidth", "ddr_bandwidth", "cube", "vector" or "unknown" */
	const char *name;
	struct sentence reason; /* the figures behind it, and what to try */
};

/* Its name is NULL unless the job is device-bound and has counters. */
struct device_limit device_limit_find(const struct findings *findings);
