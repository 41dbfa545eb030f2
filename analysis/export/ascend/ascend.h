/* The files of the vendor's folder for one rank. See docs/exports.md. */
#pragma once

#include "analysis/verdict/session.h"

struct ascend_rank {
	const struct session *session;
	struct findings *findings;
	bool pretty;
};

/* These return 0 or -errno. The caller checks `out` for write errors. */
int ascend_trace_view(const struct ascend_rank *rank, FILE *out);
int ascend_step_trace_time(const struct ascend_rank *rank, FILE *out);
int ascend_api_statistic(const struct ascend_rank *rank, FILE *out);
int ascend_profiler_info(const struct ascend_rank *rank, FILE *out);
int ascend_profiler_metadata(const struct ascend_rank *rank, FILE *out);

/* The job's first device, or -1. */
static inline int ascend_device(const struct job *job)
{
	if (job->host_devices.count)
		return job->host_devices.items[0];
	return job->first_device == DEVICE_UNKNOWN ? -1 : job->first_device;
}
