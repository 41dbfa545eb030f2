#include "user/monitor/device_figures.h"

#include <math.h>

#include "analysis/counters/counters.h"

/* A device that has not answered for this long is unknown. */
#define RECENT_NS (3 * NS_PER_S)

static struct device_figures *device_for(device_figures_list *devices, unsigned id)
{
	VEC_FOR(device, *devices) {
		if (device->id == id)
			return device;
	}
	return VEC_PUSH(*devices, (struct device_figures){ id, 0, { NAN, NAN, NAN } })
		       ? NULL
		       : VEC_LAST(*devices);
}

static int by_id(const void *a, const void *b)
{
	return COMPARE(((const struct device_figures *)a)->id,
		       ((const struct device_figures *)b)->id);
}

static double recent(const struct device *device, const char *name, const char *other_name,
		     struct interval range)
{
	double mean = series_mean(device_series(device, name), range);

	return isnan(mean) ? series_mean(device_series(device, other_name), range) : mean;
}

static int read_counters(const struct monitor *monitor, device_figures_list *out)
{
	struct interval range = { monitor->now_ns - RECENT_NS, monitor->now_ns };
	struct counters counters = { 0 };
	int err = counters_read(monitor->feed->trace, &counters);

	VEC_FOR(device, counters.devices) {
		struct device_figures figures = { .id = device->id };

		figures.values[DEVICE_AICORE] =
			series_mean(device_series(device, COUNTER_AICORE), range) / 100;
		figures.values[DEVICE_MEMORY_USED] =
			recent(device, COUNTER_HBM_USED, COUNTER_DDR_USED, range);
		figures.values[DEVICE_MEMORY_TOTAL] =
			recent(device, COUNTER_HBM_TOTAL, COUNTER_DDR_TOTAL, range);
		if (!err)
			err = VEC_PUSH(*out, figures);
	}
	counters_free(&counters);
	return err;
}

int device_figures_read(const struct monitor *monitor, device_figures_list *out)
{
	bool is_released =
		monitor->options->recorder.counters.starts_released && !monitor->holds_devices;

	if (!is_released && read_counters(monitor, out))
		return -ENOMEM;
	VEC_FOR(live, monitor->jobs) {
		VEC_FOR(id, live->job->host_devices) {
			struct device_figures *device = device_for(out, *id);

			if (!device)
				return -ENOMEM;
			device->jobs++;
		}
	}
	VEC_SORT(*out, by_id);
	return 0;
}

struct sentence job_devices_words(const struct job *job)
{
	struct sentence words = { 0 };

	VEC_FOR(id, job->host_devices)
		say(&words, words.length ? ",%u" : "%u", *id);
	return words;
}

double job_tensor_bytes(const struct job *job, enum tensor_value value)
{
	const struct gauge *last = job_last_gauge(job, GAUGE_TENSORS);

	return last && last->values[value] != GAUGE_UNKNOWN &&
			       last->time_ns + RECENT_NS >= job->trace->last_ns
		       ? (double)last->values[value]
		       : NAN;
}
