/* Finds a device's channels, puts their records on the host's clock, and says what they lacked. */
#include "analysis/counters/channel.h"

#include <inttypes.h>
#include <math.h>

/* No record is older than its channel or newer than its read, give or take this. */
#define LEEWAY_NS NS_PER_S
#define MOST_PERIODS 4

void channel_walk(struct channel_reading *channel,
		  void (*take)(void *context, const uint8_t *record), void *context)
{
	struct channel_splitter splitter = channel_splitter(channel->chip, channel->id);

	VEC_FOR(stored, channel->reading->records) {
		if (stored->record.type != RECORD_CHANNEL_DATA ||
		    stored->record.code != channel->id)
			continue;
		channel->read_ns = stored->record.end_ns;
		channel_split(&splitter, stored->record.value, stored->data, stored->size, take,
			      context);
	}
}

static uint64_t checked(struct channel_reading *channel, uint64_t time_ns, double error_ns)
{
	struct device *device = channel->reading->device;

	if (!time_ns || time_ns + LEEWAY_NS < channel->start.start_ns ||
	    time_ns > channel->read_ns + LEEWAY_NS) {
		channel->bad_records++;
		return 0;
	}
	channel->records++;
	device->clock_error_ns = fmax(device->clock_error_ns, error_ns);
	return time_ns;
}

static uint64_t after_start(const struct channel_reading *channel, double ns)
{
	return ns < (double)LATEST_NS
		       ? (channel->start.start_ns + channel->start.end_ns) / 2 + llround(ns)
		       : 0;
}

uint64_t channel_time(struct channel_reading *channel, enum device_clock clock, uint64_t ticks)
{
	const struct clock_map *map = &channel->clocks[clock];

	if (map->anchors.count)
		return checked(channel, clock_map_to_host(map, ticks), map->error_ns);
	/* The rates still hold, and the first sample lies within a period or so of the start. */
	if (!channel->records)
		channel->first_ticks = ticks;
	return checked(
		channel,
		after_start(channel, (double)(ticks - channel->first_ticks) * map->ns_per_tick +
					     (double)channel->setup.period_ms * NS_PER_MS),
		INFINITY);
}

uint64_t channel_relative_time(struct channel_reading *channel, uint64_t time_us, bool wraps)
{
	const struct clock_map *map = &channel->clocks[DEVICE_CLOCK_MONOTONIC];
	uint64_t time_ns;

	if (wraps) {
		uint64_t near_us =
			channel->latest_us
				?: (channel->read_ns - channel->start.start_ns) / NS_PER_US;

		/* The nearest to the record before, or else to the time of the read. */
		if (near_us > INT32_MAX)
			time_us = near_us + (int32_t)(uint32_t)(time_us - near_us);
	}
	time_ns = checked(channel,
			  after_start(channel, (double)time_us * NS_PER_US * map->ns_per_tick),
			  (double)(channel->start.end_ns - channel->start.start_ns) / 2 +
				  fmax(map->error_ns, 0));
	if (time_ns)
		channel->latest_us = time_us;
	return time_ns;
}

struct interval channel_since(const struct channel_reading *channel, uint64_t previous_ns,
			      uint64_t time_ns)
{
	if (!previous_ns || time_ns <= previous_ns ||
	    time_ns - previous_ns > MOST_PERIODS * NS_PER_MS * channel->setup.period_ms)
		return (struct interval){ 0 };
	return (struct interval){ previous_ns, time_ns };
}

void channel_add(struct channel_reading *channel, const char *name, int64_t part,
		 struct interval extent, double value)
{
	reading_add(channel->reading, name, part, ORIGIN_CHANNEL,
		    (struct counter_value){ extent.start_ns, extent.end_ns, value });
}

struct interval round_enter(struct sample_round *round, const struct channel_reading *channel,
			    unsigned key, uint64_t time_ns)
{
	struct interval extent = channel_since(channel, round->latest_ns[key], time_ns);

	if (!round->keys++ || !extent.end_ns)
		round->extent = extent;
	round->has[key] = true;
	round->latest_ns[key] = round->time_ns = time_ns;
	return extent;
}

struct interval round_end(struct sample_round *round)
{
	bool is_whole = round->keys && round->keys >= round->most_keys;

	/* The round before is the measure, so that one stray record does not spoil all others. */
	round->most_keys = round->keys;
	round->keys = 0;
	memset(round->has, 0, sizeof(round->has));
	return is_whole ? round->extent : (struct interval){ 0 };
}

static void note_refusal(struct device_reading *reading, const struct device_record *start)
{
	if (channel_logs_tasks(start->code))
		reading->device->task_log = start->value == CHANNEL_TAKEN ? TASK_LOG_BUSY
					    : start->value == CHANNEL_NEEDS_CONTEXT
						    ? TASK_LOG_NEEDS_CONTEXT
						    : TASK_LOG_FAILED;
	reading_note(reading,
		     "The %s channel of NPU %u was not read: %s (prof_drv_start: %" PRId64 ").",
		     channel_name(start->code), reading->device->id, channel_refusal(start->value),
		     start->value);
}

static void decode(struct channel_reading *channel)
{
	static void (*const decoders[CHANNEL_IDS])(struct channel_reading *) = {
		[CHANNEL_HBM] = read_memory_channel,
		[CHANNEL_PCIE] = read_pcie_channel,
		[CHANNEL_DDR] = read_memory_channel,
		[CHANNEL_LLC] = read_llc_channel,
		[CHANNEL_HCCS] = read_hccs_channel,
		[CHANNEL_AICORE] = read_core_channel,
		[CHANNEL_HWTS] = read_task_channel,
		[CHANNEL_STARS] = read_task_channel,
		[CHANNEL_CORE_SAMPLES] = read_core_channel,
		[CHANNEL_VECTOR_CORE] = read_core_channel,
		[CHANNEL_USED_MEMORY] = read_used_memory_channel,
	};
	struct device_reading *reading = channel->reading;

	decoders[channel->id](channel);
	if (channel->bad_records)
		reading_note(reading,
			     "The %s channel of NPU %u gave %zu records that cannot be right, and "
			     "are left out. Its driver may use a newer format.",
			     channel_name(channel->id), reading->device->id, channel->bad_records);
	else if (!channel->records && !channel_logs_tasks(channel->id))
		reading_note(reading, "The %s channel of NPU %u started but gave no samples.",
			     channel_name(channel->id), reading->device->id);
}

static bool is_start(const struct device_record *record)
{
	return record->type == RECORD_CHANNEL_START && channel_name(record->code);
}

void find_profilers(struct device_reading *reading)
{
	VEC_FOR(stored, reading->records) {
		const struct device_record *record = &stored->record;

		if (!is_start(record) || (record->value && record->value != CHANNEL_TAKEN))
			continue;
		reading->profiled_ns = reading->profiled_ns ?: record->end_ns;
		reading->samples_cores |= !record->value && channel_samples_cores(record->code);
	}
}

static void read_each(struct device_reading *reading, const struct chip *chip,
		      const struct clock_map *clocks)
{
	bool is_done[CHANNEL_IDS] = { 0 };

	VEC_FOR(stored, reading->records) {
		const struct device_record *record = &stored->record;
		struct channel_reading channel = { .reading = reading,
						   .chip = chip,
						   .id = record->code,
						   .start = { record->start_ns, record->end_ns },
						   .clocks = clocks };

		if (!is_start(record) || is_done[record->code])
			continue;
		is_done[record->code] = true;
		memcpy(&channel.setup, stored->data, MIN(stored->size, sizeof(channel.setup)));
		if (record->value)
			note_refusal(reading, record);
		else
			decode(&channel);
	}
}

void read_channels(struct device_reading *reading)
{
	struct device *device = reading->device;
	const struct chip *chip = chip_by_id(device->identity.chip_id);
	struct clock_map clocks[DEVICE_CLOCKS];
	double khz = device->identity.syscnt_khz;

	if (!chip)
		return;
	clocks[DEVICE_CLOCK_SYSCNT] = clock_map_fit(reading, DEVICE_CLOCK_SYSCNT,
						    1e6 / (khz > 0 ? khz : chip->syscnt_khz));
	clocks[DEVICE_CLOCK_MONOTONIC] = clock_map_fit(reading, DEVICE_CLOCK_MONOTONIC, 1);
	read_each(reading, chip, clocks);
	for (int clock = 0; clock < DEVICE_CLOCKS; clock++) {
		if (isnan(device->clock_drift_ppm))
			device->clock_drift_ppm = clocks[clock].drift_ppm;
		VEC_FREE(clocks[clock].anchors);
	}
	if (isinf(device->clock_error_ns)) {
		device->clock_error_ns = NAN;
		reading_note(reading,
			     "The clock of NPU %u could not be read, so its samples are placed by "
			     "the start of their channel and may fall into the wrong step.",
			     device->id);
	}
}
