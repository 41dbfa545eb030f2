#include "analysis/job/curves.h"

#include <math.h>

#include "analysis/counters/reading.h"
#include "analysis/support/text.h"

enum shape {
	LEVEL,
	RATE,
	TICKS,
	BUSY_TICKS, /* all but idle and waiting ones */
};

static const struct curve {
	const char *name;
	enum gauge_kind kind;
	int value;
	enum shape shape;
	double unit;
} curves[] = {
	{ CURVE_TENSORS, GAUGE_TENSORS, TENSORS_ALLOCATED, LEVEL, 1 },
	{ CURVE_RESERVED, GAUGE_TENSORS, TENSORS_RESERVED, LEVEL, 1 },
	{ CURVE_HOST_CPU, GAUGE_HOST, HOST_USER_TICKS, BUSY_TICKS, 100 },
	{ CURVE_HOST_USER, GAUGE_HOST, HOST_USER_TICKS, TICKS, 100 },
	{ CURVE_HOST_SYSTEM, GAUGE_HOST, HOST_SYSTEM_TICKS, TICKS, 100 },
	{ CURVE_HOST_IOWAIT, GAUGE_HOST, HOST_IOWAIT_TICKS, TICKS, 100 },
	{ CURVE_HOST_IRQ, GAUGE_HOST, HOST_IRQ_TICKS, TICKS, 100 },
	{ CURVE_HOST_SOFTIRQ, GAUGE_HOST, HOST_SOFTIRQ_TICKS, TICKS, 100 },
	{ CURVE_HOST_MEMORY, GAUGE_HOST, HOST_MEMORY_USED, LEVEL, 1 },
	{ CURVE_HOST_MEMORY_TOTAL, GAUGE_HOST, HOST_MEMORY_TOTAL, LEVEL, 1 },
	{ CURVE_HOST_READ, GAUGE_HOST, HOST_DISK_READ, RATE, NS_PER_S },
	{ CURVE_HOST_WRITE, GAUGE_HOST, HOST_DISK_WRITTEN, RATE, NS_PER_S },
	{ CURVE_HOST_RX, GAUGE_HOST, HOST_NETWORK_RECEIVED, RATE, NS_PER_S },
	{ CURVE_HOST_TX, GAUGE_HOST, HOST_NETWORK_SENT, RATE, NS_PER_S },
	{ CURVE_JOB_CPU, GAUGE_PROCESS, PROCESS_CPU_NS, RATE, 100 },
	{ CURVE_JOB_MEMORY, GAUGE_PROCESS, PROCESS_RESIDENT, LEVEL, 1 },
	{ CURVE_JOB_READ, GAUGE_PROCESS, PROCESS_DISK_READ, RATE, NS_PER_S },
	{ CURVE_JOB_WRITE, GAUGE_PROCESS, PROCESS_DISK_WRITTEN, RATE, NS_PER_S },
};

/* NAN where it is unknown, or went back. */
static double rise(const struct gauge *before, const struct gauge *after, int value)
{
	return after->values[value] != GAUGE_UNKNOWN &&
			       before->values[value] <= after->values[value]
		       ? (double)(after->values[value] - before->values[value])
		       : NAN;
}

static double value_of(const struct curve *curve, const struct gauge *before,
		       const struct gauge *after)
{
	double risen = rise(before, after, curve->value);

	if (curve->shape == LEVEL)
		return before->values[curve->value] == GAUGE_UNKNOWN
			       ? NAN
			       : (double)before->values[curve->value];
	if (curve->shape == RATE)
		return risen / (double)(after->time_ns - before->time_ns);
	if (curve->shape == BUSY_TICKS)
		risen += rise(before, after, HOST_SYSTEM_TICKS) +
			 rise(before, after, HOST_IRQ_TICKS) +
			 rise(before, after, HOST_SOFTIRQ_TICKS);
	return risen / rise(before, after, HOST_ALL_TICKS);
}

static void add(struct device_reading *reading, const char *name, int64_t part,
		struct counter_value value)
{
	if (isfinite(value.value) && value.start_ns < value.end_ns)
		reading_add(reading, name, part, ORIGIN_POLLED, value);
}

static void read_gauges(struct device_reading *reading, const gauge_list *gauges)
{
	const struct gauge *latest[GAUGE_PROCESS + 1] = { 0 };

	VEC_FOR(gauge, *gauges) {
		const uint64_t *values = gauge->values;

		if (gauge->kind == GAUGE_STAGE && values[STAGE_CAPACITY])
			add(reading, CURVE_STAGE_DEPTH, gauge->subject - 1,
			    (struct counter_value){
				    gauge->time_ns - MIN(gauge->time_ns, values[STAGE_WINDOW_NS]),
				    gauge->time_ns,
				    (double)values[STAGE_DEPTH_SUM] /
					    (double)values[STAGE_POLLS] });
		if (gauge->kind >= ARRAY_SIZE(latest))
			continue;
		for (const struct curve *curve = curves;
		     latest[gauge->kind] && curve < curves + ARRAY_SIZE(curves); curve++) {
			if (curve->kind == gauge->kind)
				add(reading, curve->name, WHOLE_DEVICE,
				    (struct counter_value){
					    latest[gauge->kind]->time_ns, gauge->time_ns,
					    curve->unit *
						    value_of(curve, latest[gauge->kind], gauge) });
		}
		latest[gauge->kind] = gauge;
	}
}

int curves_read(const struct job *job, struct counters *out)
{
	struct device_reading reading = { .trace = job->trace, .counters = out };

	*out = (struct counters){ 0 };
	if (VEC_PUSH(out->devices,
		     (struct device){ .id = HOST_DEVICE, .identity = UNKNOWN_IDENTITY }))
		return -ENOMEM;
	reading.device = out->devices.items;
	read_gauges(&reading, &job->gauges);
	read_gauges(&reading, &job->trace->gauges);
	map_free(&reading.series_by_key);
	return reading.err;
}

bool curve_is_usage(const struct series *series)
{
	return text_starts_with(series->name, "host_") || text_starts_with(series->name, "job_");
}
