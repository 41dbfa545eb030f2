/* What the counters say of a job: their means, and what holds a device-bound one back. */
#pragma once

#include "analysis/report/wording.h"
#include "analysis/support/text.h"

/* The mean over the job's devices; a process's memory is the job's own. NaN where unknown. */
double job_counter(const struct findings *findings, const char *name, const interval_list *ranges);

struct device_limit {
	/* "frequency", "pcie", "hbm_bandwidth", "ddr_bandwidth", "cube", "vector" or "unknown" */
	const char *name;
	struct sentence reason; /* the figures behind it, and what to try */
};

/* Its name is NULL unless the job is device-bound and has counters. */
struct device_limit device_limit_find(const struct findings *findings);

/* Adds to the findings' notes what the counters lacked. */
int findings_note_counters(struct findings *findings);

/* "412 GB/s", "63%", "1800 MHz": by the unit that ends the name. */
struct words counter_words(const char *name, double value);
