/* Writes Perfetto's trace packets, deflated in batches. Names are interned when first used. */
#pragma once

#include <stdio.h>

#include "analysis/export/scene/labels.h"

typedef VEC(uint8_t) byte_list;

/* Start from a zeroed one with a file. */
struct packets {
	FILE *file;
	struct labels labels;
	byte_list interned; /* by label: a bit for each table that has it */
	byte_list batch, deflated, news;
	uint64_t tracks;
	int err; /* sticks */
};

struct track_spec {
	const char *name;
	uint64_t parent; /* 0: it stands at the top */
	uint32_t order; /* among its siblings */
	bool is_counter;
};

enum event_type {
	SLICE_BEGIN = 1,
	SLICE_END = 2,
	INSTANT = 3,
	COUNTER = 4,
};

#define MOST_ARGUMENTS 12

struct track_event {
	enum event_type type;
	uint64_t track, time_ns;
	uint32_t name; /* a label */
	const char *unique_name; /* in its place, for one that is not worth keeping */
	uint64_t flow_out, flow_in; /* 0: none */
	double value; /* of a counter */
	struct argument {
		uint32_t key, text; /* labels; without a text, it is the number */
		int64_t number;
	} arguments[MOST_ARGUMENTS];
	size_t argument_count;
};

/* Returns the track's id. */
uint64_t packets_add_track(struct packets *packets, const struct track_spec *spec);
void packets_add_event(struct packets *packets, const struct track_event *event);
/* Frees them. Returns 0 or -errno. */
int packets_finish(struct packets *packets);
