/* A recorder's device counters: it runs the helpers, stores what they send and notes what fails. */
#pragma once

#include "user/record/recorder.h"

struct counter_source;

/* Returns at once, with 0 or -ENOMEM. `options` and `journal` must outlive it. */
int counter_source_start(const struct recorder_options *options, struct journal *journal,
			 struct counter_source **out);

/* All of these accept NULL. */

/*
 * Starts the helpers, or ends them so that no device stays open. A stream can hold only one run of
 * each channel, so with channels a new recorder must follow a release.
 */
void counter_source_hold(struct counter_source *source, bool holds);
/* Stores what has come. `is_job` says whether a process that holds device memory is recorded. */
void counter_source_drain(struct counter_source *source, bool (*is_job)(void *context, pid_t pid),
			  void *context);
/* Opens the device's channels, if any were asked for. */
void counter_source_saw_job_on(struct counter_source *source, uint32_t device);
/* Stores the rest. With channels it waits for their last bytes, for at most half a second. */
void counter_source_stop(struct counter_source *source);
void counter_source_free(struct counter_source *source);
