/* The lanes of one step. */
#pragma once

#include "analysis/export/html/named_lanes.h"
#include "analysis/support/json_out.h"
#include "analysis/verdict/findings.h"

#define THREAD_LANES 8

enum {
	LANE_DEVICE,
	LANE_PATH,
	LANE_QUEUE,
	LANE_COMMUNICATION,
	LANE_SUBMISSIONS,
	LANE_CALLS,
	LANE_COUNTER,
	LANE_THREAD,
	LANES = LANE_THREAD + THREAD_LANES,
};

struct timeline_writer {
	struct findings *findings;
	struct named_lanes named;
	uint32_t threads[THREAD_LANES];
	size_t thread_count, threads_left_out;
	/* Of the step in hand. */
	struct json_out *json;
	size_t allowance;
	struct lane lanes[LANES];
};

/* Chooses the threads that get a lane. Free the writer in any case. */
int timeline_writer_init(struct timeline_writer *writer, struct findings *findings,
			 const struct plan *plan);
void timeline_writer_free(struct timeline_writer *writer);
/* Writes an array of lanes, each reduced to about `allowance` cells. */
int timeline_write(struct timeline_writer *writer, const struct step *step, size_t allowance,
		   struct json_out *json);
