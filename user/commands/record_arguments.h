/* The command line of `record`. */
#pragma once

#include "analysis/report/report.h"
#include "user/export/delivery.h"
#include "user/record/recorder.h"
#include "user/record/step_filter.h"

struct record_arguments {
	struct recorder_options recorder;
	struct step_filter_options filter;
	struct delivery_options delivery;
	bool has_schedule, has_idle_timeout;
	char **command; /* NULL unless we start the job */
	char *shell_command[4];
	struct report_options report;
	const char *output;
	uint64_t start_ns; /* on our own clock, from --start-at */
	bool replaces;
	uint64_t delay_ns, duration_ns, idle_timeout_ns, system_period_ns;
};

/* Ends the program on wrong usage. */
void record_arguments_parse(int argc, char **argv, struct record_arguments *arguments);
void record_arguments_free(struct record_arguments *arguments);
