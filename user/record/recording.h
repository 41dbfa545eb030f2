/* The loop that takes a capture, for `record` and for `watch`: a recorder, a schedule, a file. */
#pragma once

#include "analysis/capture/file.h"
#include "user/record/recorder.h"
#include "user/record/step_filter.h"

/* All that it points to must outlive the recording. */
struct recording_options {
	const struct recorder_options *recorder;
	const struct step_filter_options *schedule; /* NULL: everything is kept */
	struct capture_writer *writer;
	uint64_t duration_ns, idle_timeout_ns; /* 0: none */
	bool ends_if_stalled; /* soon, if its jobs had stopped before it began */
	uint64_t flush_ns;
};

struct recording {
	struct recording_options options;
	struct recorder *recorder;
	struct step_filter *filter; /* NULL without a schedule */
	uint64_t started_ns, flushed_ns;
	enum end_reason end; /* a hook may set it */
};

/* The command's own part of each round. They return 0 or an error, which ends the recording. */
struct recording_hooks {
	int (*ticked)(void *context);
	int (*flushed)(void *context);
	void *context;
};

/* On success the probes are live. Tells its failures; free `recording` also then. */
int recording_start(struct recording *recording, struct recording_options options);
/* Records until there is a reason to end, and gives the writer all that is left. */
int recording_run(struct recording *recording, struct recording_hooks hooks);
void recording_free(struct recording *recording); /* accepts a zeroed one */

/* All zero without a schedule. */
struct step_filter_status recording_steps(const struct recording *recording);
