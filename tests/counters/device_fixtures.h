/* Builds the trace that a recorder would store for NPU 0. */
#pragma once

#include "analysis/counters/counters.h"
#include "hal/abi/channel_records.h"

#define CHIP_ID_910A 1
#define CHIP_ID_310P 4
#define CHIP_ID_910B 5
#define CHIP_ID_950 15

/* When the channel starts, on the host's clock and on the device's. */
#define HOST_START_NS (1000 * NS_PER_S)
#define DEVICE_START_NS (5000 * NS_PER_S)
#define PERIOD_MS 20

static inline void store_record(struct trace *trace, struct device_record record, const void *data,
				size_t size)
{
	struct event event = { .kind = EVENT_DEVICE,
			       .time_ns = MAX(record.end_ns, trace->last_ns),
			       .data_size = size };

	memcpy(event.words, &record, sizeof(record));
	if (sink_take(trace_sink(trace), &event, data))
		abort();
}

static inline void store_clock(struct trace *trace, enum device_clock clock, uint64_t host_ns,
			       uint64_t ticks)
{
	store_record(
		trace,
		(struct device_record){ RECORD_CLOCK, 0, clock, host_ns, host_ns, (int64_t)ticks },
		NULL, 0);
}

static inline struct trace *start_channel(int chip_id, enum channel_id id, uint32_t variant)
{
	struct device_identity identity = UNKNOWN_IDENTITY;
	struct channel_setup setup = { PERIOD_MS, variant };
	struct trace *trace = trace_new();

	if (!trace)
		abort();
	identity.chip_id = chip_id;
	identity.rated_mhz = 1800;
	store_record(trace, (struct device_record){ .type = RECORD_IDENTITY }, &identity,
		     sizeof(identity));
	store_clock(trace, DEVICE_CLOCK_MONOTONIC, HOST_START_NS, DEVICE_START_NS);
	store_record(trace,
		     (struct device_record){ RECORD_CHANNEL_START, 0, id, HOST_START_NS,
					     HOST_START_NS, 0 },
		     &setup, sizeof(setup));
	return trace;
}

/* Stores bytes `from` to `size`, as reads of `read_size` that all came at `read_ns`. */
static inline void store_reads(struct trace *trace, enum channel_id id, const void *bytes,
			       size_t from, size_t size, size_t read_size, uint64_t read_ns)
{
	for (size_t at = from; at < size; at += read_size)
		store_record(trace,
			     (struct device_record){ RECORD_CHANNEL_DATA, 0, id, read_ns, read_ns,
						     (int64_t)at },
			     (const uint8_t *)bytes + at, MIN(read_size, size - at));
}

/* Frees the trace. */
static inline const struct device *decode_trace(struct trace *trace, struct counters *counters)
{
	if (counters_read(trace, counters))
		abort();
	trace_free(trace);
	return counters_device(counters, 0);
}

/* The value that covers the moment just before. */
static inline double value_until(const struct series *series, uint64_t time_ns)
{
	return series_mean(series, (struct interval){ time_ns - 1, time_ns });
}
