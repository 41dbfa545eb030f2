/* One capture that `watch` wants, and the work of taking it. That is done in a child process. */
#pragma once

#include "user/export/user_metadata.h"
#include "user/monitor/feed.h"
#include "user/record/step_filter.h"

enum trigger {
	TRIGGER_STARVED,
	TRIGGER_HANG,
	TRIGGER_SLOW_STEP,
	TRIGGER_CONFIG,
	TRIGGERS
};

const char *trigger_name(enum trigger trigger);

#define MAX_SUSPECTS 64

struct capture_order {
	enum trigger trigger;
	const char *folder;
	uint64_t limit_bytes;
	/* The jobs that it is for; it may hold others. */
	pid_t suspects[MAX_SUSPECTS];
	size_t suspect_count;

	/* Either it has happened, and is in here ... */
	struct lookback *history;
	/* ... or it is recorded anew: for a duration, by a schedule, or until a pipe ends. */
	struct recorder_options recorder;
	uint64_t duration_ns;
	struct step_filter_options filter;
	int steps_pipe; /* gives the EVENT_STEP of each step to keep; -1 if there is none */

	double least_starved; /* if no suspect may be starved this much, it is thrown away */
	uint64_t slow_moment_ns; /* lies in the first suspect's slow step */
	struct user_metadata metadata;
	unsigned export_formats;
};

struct capture_outcome {
	bool is_saved, is_false_alarm;
	size_t suspect_count;
	struct {
		pid_t pid;
		bool is_starved, pauses;
	} suspects[MAX_SUSPECTS];
};

/* Takes it, checks it, and prints a line on stdout for each suspect. Tells its failures. */
int capture_order_fill(const struct capture_order *order, struct capture_outcome *outcome);
