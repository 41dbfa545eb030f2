/*
 * What `record` does with each finished cycle: --export, then --on-ready. A process of its own
 * does it, one cycle after another, so that neither can hold up the recorder.
 */
#pragma once

#include "user/export/export.h"
#include "user/export/user_metadata.h"
#include "user/record/step_filter.h"

struct delivery_options {
	struct export_request request;
	const char *on_ready;
	struct user_metadata metadata;
};

/* A zeroed one has nothing to deliver, and the calls after delivery_start() do nothing with it. */
struct delivery {
	pid_t pid;
	int socket;
	uint64_t announced_cycles;
};

/* Call it before any thread is started. Exports go beside the capture. */
int delivery_start(const struct delivery_options *options,
		   const struct step_filter_options *schedule, const char *capture,
		   struct delivery *delivery);
/* So many cycles are in the capture's file. Never waits. */
void delivery_announce(struct delivery *delivery, uint64_t cycles);
/* The capture is complete. If no steps were kept, all of it is the one cycle. */
void delivery_announce_end(struct delivery *delivery, bool kept_steps);
/* Waits for what was announced, unless a signal comes. Tells its failures. */
int delivery_finish(struct delivery *delivery);
