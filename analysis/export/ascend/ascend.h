/* The files of the vendor's folder for one rank. See docs/exports.md. */
#pragma once

#include "analysis/verdict/session.h"

struct ascend_rank {
	const struct session *session;
	struct findings *findings;
	bool pretty;
};

/* Returns 0 or -errno. The caller checks `out` for write errors. */
typedef int ascend_writer(const struct ascend_rank *rank, FILE *out);

ascend_writer ascend_profiler_info, ascend_profiler_metadata;

struct ascend_file {
	char name[48];
	ascend_writer *write; /* NULL: it stays empty */
};

#define ASCEND_FILES 32

/* Lists what ASCEND_PROFILER_OUTPUT holds for this job, in the order to write it. */
size_t ascend_output_files(const struct findings *findings, struct ascend_file out[ASCEND_FILES]);

/* The parts of that list. */
ascend_writer ascend_trace_view, ascend_step_trace_time, ascend_api_statistic;
ascend_writer ascend_kernel_details, ascend_op_statistic, ascend_operator_details;
ascend_writer ascend_memory_record, ascend_operator_memory, ascend_memory_timeline;
ascend_writer ascend_communication, ascend_pipeline;
size_t ascend_system_files(const struct findings *findings, struct ascend_file *out);
size_t ascend_counter_files(const struct findings *findings, struct ascend_file *out);

/* The job's first device, or -1. */
int ascend_device(const struct job *job);
