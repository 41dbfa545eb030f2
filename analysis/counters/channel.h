/* What the decoders of one channel of one device share. */
#pragma once

#include "analysis/counters/clock.h"
#include "hal/abi/channel_records.h"

struct channel_reading {
	struct device_reading *reading;
	const struct chip *chip;
	enum channel_id id;
	struct channel_setup setup;
	struct interval start; /* of the call that started it */
	const struct clock_map *clocks; /* one for each enum device_clock */
	uint64_t read_ns; /* of the bytes in hand */
	uint64_t first_ticks; /* in place of a clock that cannot be read */
	uint64_t latest_us; /* to undo the wrap of a 32-bit time */
	size_t records, bad_records;
};

/* Calls `take` for each of the channel's records. */
void channel_walk(struct channel_reading *channel,
		  void (*take)(void *context, const uint8_t *record), void *context);

/* A record's time on the host's clock. If it cannot be right: 0, and the record counts as bad. */
uint64_t channel_time(struct channel_reading *channel, enum device_clock clock, uint64_t ticks);
uint64_t channel_relative_time(struct channel_reading *channel, uint64_t time_us, bool wraps);

/* The time that a sample covers; empty for the first, and after samples that were lost. */
struct interval channel_since(const struct channel_reading *channel, uint64_t previous_ns,
			      uint64_t time_ns);
void channel_add(struct channel_reading *channel, const char *name, int64_t part,
		 struct interval extent, double value);

static inline double seconds_of(struct interval extent)
{
	return (double)(extent.end_ns - extent.start_ns) / NS_PER_S;
}

#define ROUND_KEYS 256

/* A sample comes as a record for each stack or core. It is over when one of them comes again. */
struct sample_round {
	uint64_t latest_ns[ROUND_KEYS];
	bool has[ROUND_KEYS];
	size_t keys, most_keys;
	uint64_t time_ns;
	struct interval extent; /* empty unless it is known for every key */
};

/* Returns the time that this record covers. First end the round if it has the key. */
struct interval round_enter(struct sample_round *round, const struct channel_reading *channel,
			    unsigned key, uint64_t time_ns);
/* Returns the time that the round covers; empty if some of its records are missing. */
struct interval round_end(struct sample_round *round);

void read_memory_channel(struct channel_reading *channel);
void read_llc_channel(struct channel_reading *channel);
void read_used_memory_channel(struct channel_reading *channel);
void read_pcie_channel(struct channel_reading *channel);
void read_hccs_channel(struct channel_reading *channel);
void read_core_channel(struct channel_reading *channel);
void read_task_channel(struct channel_reading *channel);
