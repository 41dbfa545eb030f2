/* The command line of `record`. */
#pragma once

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
	const char *output;
	bool replaces;
	uint64_t delay_ns, duration_ns, idle_timeout_ns;
};

/* Ends the program on wrong usage. */
void record_arguments_parse(int argc, char **argv, struct record_arguments *arguments);
void record_arguments_free(struct record_arguments *arguments);
