#include <math.h>

#include "analysis/report/counters.h"
#include "analysis/verdict/device_figures.h"
#include "analysis/verdict/device_limit.h"

static void write_series(struct json_out *json, const char *key, const struct series *series)
{
	json_open(json, key, '{');
	if (series->part != WHOLE_DEVICE)
		json_integer(json, "pid", series->part);
	json_number(json, "mean", series_mean(series, ALL_TIME));
	json_number(json, "max", series_peak(series, ALL_TIME));
	json_text(json, "source", counter_origin_name(series->origin));
	json_integer(json, "samples", (int64_t)series->values.count);
	json_close(json, '}');
}

static void write_device(struct json_out *json, const struct trace *trace,
			 const struct device *device)
{
	json_open(json, NULL, '{');
	json_integer(json, "id", device->id);
	json_text(json, "host", trace_property(trace, PROPERTY_HOST));
	json_text(json, "name", device->identity.name);
	json_text(json, "pci", device->identity.pci);
	json_if_known(json, "numa_node", device->identity.numa_node);
	json_if_known(json, "logical_id", device->identity.logical_id);
	json_text(json, "task_log", task_log_state_name(device->task_log));
	json_number(json, "clock_error_ns", device->clock_error_ns);
	json_number(json, "clock_drift_ppm", device->clock_drift_ppm);
	json_open(json, "counters", '{');
	VEC_FOR(series, device->series) {
		if (series->part == WHOLE_DEVICE)
			write_series(json, series->name, series);
	}
	json_close(json, '}');
	json_open(json, COUNTER_PROCESS_MEMORY, '[');
	VEC_FOR(series, device->series) {
		if (strcmp(series->name, COUNTER_PROCESS_MEMORY) == 0)
			write_series(json, NULL, series);
	}
	json_close(json, ']');
	json_close(json, '}');
}

void counters_write_devices(const struct session *session, const session_counters *counters,
			    struct json_out *json)
{
	json_open(json, "devices", '[');
	for (size_t i = 0; i < counters->count; i++) {
		VEC_FOR(device, counters->items[i].devices)
			write_device(json, session->captures.items[i]->trace, device);
	}
	json_close(json, ']');
}

static void write_means(struct json_out *json, const struct findings *findings,
			const interval_list *ranges)
{
	const struct counters *counters = &findings->counters;

	if (!counters->devices.count)
		return;
	json_open(json, "counters", '{');
	VEC_FOR(series, counters->devices.items[0].series) {
		bool is_own = series->part == findings->job->pid &&
			      strcmp(series->name, COUNTER_PROCESS_MEMORY) == 0;
		double mean = series->part == WHOLE_DEVICE || is_own
				      ? job_counter(findings, series->name, ranges)
				      : NAN;

		if (!isnan(mean))
			json_number(json, series->name, mean);
	}
	json_close(json, '}');
}

static void write_device_time(struct json_out *json, struct device_time time)
{
	if (!time.computing_ns && !time.communication_ns && !time.free_ns)
		return;
	json_open(json, "device_time", '{');
	json_integer(json, "computing_ns", (int64_t)time.computing_ns);
	json_integer(json, "communication_ns", (int64_t)time.communication_ns);
	json_integer(json, "not_overlapped_ns", (int64_t)time.not_overlapped_ns);
	json_integer(json, "free_ns", (int64_t)time.free_ns);
	json_close(json, '}');
}

void counters_write_step(const struct findings *findings, const struct step *step,
			 struct json_out *json)
{
	struct interval range = { step->start_ns, step->end_ns };

	write_means(json, findings, &(interval_list){ &range, 1, 1 });
	write_device_time(json, task_times_within(&findings->task_times, range));
}

static void write_memory_changes(struct json_out *json, const struct findings *findings)
{
	const memory_changes changes = findings->memory_changes;

	json_open(json, "memory", '[');
	VEC_FOR(change, changes) {
		json_open(json, NULL, '{');
		json_text(json, "call", change->frees ? "free" : "alloc");
		json_integer(json, "start_ns", (int64_t)change->start_ns);
		json_integer(json, "end_ns", (int64_t)change->end_ns);
		json_number(json, "bytes", change->bytes ? (double)change->bytes : NAN);
		json_close(json, '}');
	}
	json_close(json, ']');
}

void counters_write_job(const struct findings *findings, struct json_out *json)
{
	struct device_limit limit = device_limit_find(findings);

	write_means(json, findings, &findings->covered);
	if (limit.name) {
		json_text(json, "limit", limit.name);
		json_text(json, "limit_reason", limit.reason.text);
	}
	write_device_time(json, job_device_time(findings));
	if (trace_property(findings->job->trace, PROPERTY_PROFILE_MEMORY))
		write_memory_changes(json, findings);
}
