/* Looking things up; read.c decodes them. */
#include "analysis/counters/counters.h"

#include <math.h>

const char *counter_origin_name(enum counter_origin origin)
{
	return origin == ORIGIN_CHANNEL ? "channel" : "polled";
}

const char *task_log_state_name(enum task_log_state state)
{
	static const char *const names[] = { "off",	      "working", "busy",
					     "needs_context", "silent",	 "failed" };

	return names[state];
}

void counters_free(struct counters *counters)
{
	VEC_FOR(device, counters->devices) {
		VEC_FOR(series, device->series)
			VEC_FREE(series->values);
		VEC_FREE(device->series);
		VEC_FREE(device->tasks);
	}
	VEC_FREE(counters->devices);
	notes_free(&counters->notes);
}

const struct device *counters_device(const struct counters *counters, uint16_t id)
{
	for (size_t i = 0; counters && i < counters->devices.count; i++) {
		if (counters->devices.items[i].id == id)
			return &counters->devices.items[i];
	}
	return NULL;
}

const struct device *job_only_device(const struct job *job, const struct counters *counters)
{
	return job->host_devices.count == 1 ? counters_device(counters, job->host_devices.items[0])
					    : NULL;
}

uint32_t device_stream_id(const struct device *device, int32_t stream)
{
	return stream & (device->identity.expands_stream_ids > 0 ? 0x7fff : 0x7ff);
}

const struct series *device_series_part(const struct device *device, const char *name, int64_t part)
{
	for (size_t i = 0; device && i < device->series.count; i++) {
		const struct series *series = &device->series.items[i];

		if (series->part == part && strcmp(series->name, name) == 0)
			return series;
	}
	return NULL;
}

const struct series *device_series(const struct device *device, const char *name)
{
	return device_series_part(device, name, WHOLE_DEVICE);
}

struct summary {
	double weighted, known_ns, peak;
};

static struct summary summarise(const struct series *series, const struct interval *ranges,
				size_t count)
{
	struct summary summary = { .peak = NAN };

	for (const struct interval *range = ranges; series && count--; range++) {
		for (size_t i = VEC_COUNT_UNTIL(series->values, end_ns, range->start_ns);
		     i < series->values.count && series->values.items[i].start_ns < range->end_ns;
		     i++) {
			const struct counter_value *value = &series->values.items[i];
			double ns = (double)overlap_ns(value->start_ns, value->end_ns, *range);

			summary.weighted += value->value * ns;
			summary.known_ns += ns;
			summary.peak = fmax(summary.peak, value->value);
		}
	}
	return summary;
}

static double mean_of(struct summary summary)
{
	return summary.known_ns > 0 ? summary.weighted / summary.known_ns : NAN;
}

double series_mean(const struct series *series, struct interval range)
{
	return mean_of(summarise(series, &range, 1));
}

double series_mean_over(const struct series *series, const interval_list *ranges)
{
	return mean_of(summarise(series, ranges->items, ranges->count));
}

double series_peak(const struct series *series, struct interval range)
{
	return summarise(series, &range, 1).peak;
}
