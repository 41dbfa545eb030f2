/* What the stages of counters_read() share while they decode one device. */
#pragma once

#include "analysis/counters/counters.h"

/* Stored times are untrusted; beyond this, sums of them could wrap. */
#define LATEST_NS (1ULL << 62)

struct stored_record {
	struct device_record record;
	const uint8_t *data;
	size_t size;
};

struct device_reading {
	const struct trace *trace;
	struct counters *counters;
	struct device *device;
	VEC(struct stored_record) records;
	struct map series_by_key; /* -> 1 + its index */
	uint64_t profiled_ns; /* from then on somebody held a channel; 0: nobody, that we know of */
	bool samples_cores;
	int err; /* the first one sticks */
};

/* `name` must be a constant. What a channel gives replaces all that was polled. */
void reading_add(struct device_reading *reading, const char *name, int64_t part,
		 enum counter_origin origin, struct counter_value value);
/* The same sentence is kept once. */
void reading_note(struct device_reading *reading, const char *format, ...) PRINTF_LIKE(2, 3);

/* Whether a recorded job launched a kernel on the device in that time. */
bool reading_saw_launch(const struct device_reading *reading, struct interval range);

/* The stages, in order. */
void find_profilers(struct device_reading *reading);
void read_polls(struct device_reading *reading);
void read_channels(struct device_reading *reading);
