/* The tree of one job's tracks. Each is made when it is first used. */
#pragma once

#include "analysis/export/perfetto/packets.h"
#include "analysis/trace/trace.h"

/* In the order shown. Those from LANE_STATES on are a thread's. */
enum lane_type {
	LANE_STEPS,
	LANE_BAND,
	LANE_LOSSES,
	LANE_STREAM,
	LANE_ESTIMATED_STREAM,
	LANE_THREAD,
	LANE_CPU,
	LANE_QUEUE,
	LANE_COUNTER,
	LANE_GROUP,
	LANE_STATES,
	LANE_FRAMES,
	LANE_RANGES,
	LANE_CALLS,
	LANE_LAUNCHES,
	LANE_IOCTLS,
};

struct lane_row {
	uint64_t track, free_ns;
};

/* Slices that overlap go to further rows, which Perfetto shows as one track. */
struct track_lane {
	VEC(struct lane_row) rows;
	uint64_t parent;
	uint32_t name, order;
	bool is_counter;
	uint32_t open_stack; /* of LANE_FRAMES */
};

/* Start from a zeroed one with these three. */
struct tracks {
	struct packets *packets;
	const struct job *job;
	uint64_t root;
	struct map lanes;
};

/* `number` tells those of a type apart. Both give NULL without memory, which `packets` holds. */
struct track_lane *tracks_lane(struct tracks *tracks, enum lane_type type, uint64_t number,
			       const char *name);
struct track_lane *tracks_thread_lane(struct tracks *tracks, enum lane_type type,
				      const struct thread *thread);
/* The track of a row that is free from `extent`'s start on, and now until its end; or 0. */
uint64_t tracks_take_row(struct tracks *tracks, struct track_lane *lane, struct interval extent);
/* The track of the first row, whatever it holds. */
uint64_t tracks_first_row(struct tracks *tracks, struct track_lane *lane);
void tracks_free(struct tracks *tracks);
