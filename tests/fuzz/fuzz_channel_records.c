/*
 * Whatever a profiling channel sends. The first bytes choose the chip, the channel, its group and
 * the size of the reads.
 */
#include "tests/counters/device_fixtures.h"
#include "tests/fuzz/fuzz.h"

#define CHOICES 4

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const int chips[] = { CHIP_ID_910A, CHIP_ID_310P, CHIP_ID_910B, CHIP_ID_950 };
	struct counters counters;
	const struct device *device;
	struct trace *trace;

	if (size < CHOICES || !channel_name(data[1]))
		return 0;
	trace = start_channel(chips[data[0] % ARRAY_SIZE(chips)], data[1], data[2]);
	store_clock(trace, DEVICE_CLOCK_SYSCNT, HOST_START_NS, 0);
	/* A second reading that disagrees leaves the clock unknown, so any first time passes. */
	if (data[0] & 0x80)
		store_clock(trace, DEVICE_CLOCK_MONOTONIC, HOST_START_NS, 0);
	store_reads(trace, data[1], data + CHOICES, 0, size - CHOICES, data[3] + 1,
		    2 * HOST_START_NS);
	device = decode_trace(trace, &counters);
	VEC_FOR(series, device->series) {
		uint64_t end_ns = 0;

		if (!series->values.count)
			abort();
		VEC_FOR(value, series->values) {
			if (value->start_ns < end_ns || value->end_ns <= value->start_ns)
				abort();
			end_ns = value->end_ns;
		}
	}
	VEC_FOR(task, device->tasks) {
		if (task->end_ns < task->start_ns)
			abort();
	}
	counters_free(&counters);
	return 0;
}
