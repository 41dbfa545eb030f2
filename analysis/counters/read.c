/* Sorts a trace's device events by device, and has each device decoded. */
#include <math.h>

#include "analysis/counters/reading.h"

_Static_assert(sizeof(struct device_record) == sizeof(((struct event *)NULL)->words),
	       "a record fills an event");

void reading_add(struct device_reading *reading, const char *name, int64_t part,
		 enum counter_origin origin, struct counter_value value)
{
	struct device *device = reading->device;
	uint64_t *position;
	struct series *series;

	if (reading->err || value.start_ns >= value.end_ns || !isfinite(value.value))
		return;
	position =
		map_insert(&reading->series_by_key, hash_mix(hash_bytes(name, strlen(name)), part));
	if (!position || (!*position &&
			  VEC_PUSH(device->series, (struct series){ name, part, origin, { 0 } }))) {
		reading->err = -ENOMEM;
		return;
	}
	if (!*position)
		*position = device->series.count;
	series = &device->series.items[*position - 1];
	if (series->origin != origin)
		series->values.count = 0;
	series->origin = origin;
	reading->err = LAYER_ADD(series->values, value);
}

void reading_note(struct device_reading *reading, const char *format, ...)
{
	va_list arguments;
	int err;

	va_start(arguments, format);
	err = notes_add_va(&reading->counters->notes, format, arguments);
	va_end(arguments);
	reading->err = reading->err ?: err;
}

static uint64_t devices_of(const struct job *job)
{
	uint64_t devices = 0;

	VEC_FOR(id, job->host_devices)
		devices |= *id <= MAX_DEVICE_ID ? 1ULL << *id : 0;
	return devices;
}

bool reading_saw_launch(const struct device_reading *reading, struct interval range)
{
	VEC_FOR(item, reading->trace->jobs) {
		const struct job *job = *item;

		if (devices_of(job) != 1ULL << reading->device->id ||
		    !overlap_ns(job->activity.start_ns, job->last_send_ns, range))
			continue;
		VEC_FOR(queue, job->queues) {
			if (queue->kernels)
				return true;
		}
	}
	return false;
}

static void take_text(char *to, const char *from, size_t size)
{
	size_t length = strnlen(from, size - 1);

	for (size_t i = 0; i < length; i++) {
		if (from[i] < ' ' || from[i] > '~')
			return;
	}
	/* Of two PCI addresses, the longer has the domain. */
	if (length > strlen(to))
		memcpy(to, from, length);
}

static void take_number(int32_t *to, int32_t from, int32_t least, int32_t most)
{
	if (from >= least && from <= most)
		*to = from;
}

static void take_identity(struct device_identity *to, const struct stored_record *stored)
{
	struct device_identity from = UNKNOWN_IDENTITY;

	memcpy(&from, stored->data, MIN(stored->size, sizeof(from)));
	take_text(to->name, from.name, sizeof(from.name));
	take_text(to->pci, from.pci, sizeof(from.pci));
	take_number(&to->numa_node, from.numa_node, 0, 1023);
	take_number(&to->pcie_mb_per_s, from.pcie_mb_per_s, 1, INT32_MAX);
	take_number(&to->logical_id, from.logical_id, 0, INT32_MAX);
	take_number(&to->chip_id, from.chip_id, 0, UINT8_MAX);
	take_number(&to->cube_cores, from.cube_cores, 1, UINT8_MAX);
	take_number(&to->vector_cores, from.vector_cores, 0, UINT8_MAX);
	take_number(&to->rated_mhz, from.rated_mhz, 100, 10000);
	take_number(&to->syscnt_khz, from.syscnt_khz, 1000, 10000000);
	take_number(&to->expands_stream_ids, from.expands_stream_ids, 0, 1);
}

static struct stored_record stored_from(const struct device_event *event)
{
	struct stored_record stored = { .data = event->data, .size = event->event.data_size };

	memcpy(&stored.record, event->event.words, sizeof(stored.record));
	return stored;
}

static int read_device(const struct trace *trace, uint16_t id, struct counters *counters)
{
	struct device_reading reading = { .trace = trace, .counters = counters };
	struct device blank = { .id = id,
				.identity = UNKNOWN_IDENTITY,
				.clock_error_ns = NAN,
				.clock_drift_ppm = NAN };

	if (VEC_PUSH(counters->devices, blank))
		return -ENOMEM;
	reading.device = &counters->devices.items[counters->devices.count - 1];
	VEC_FOR(event, trace->device_events) {
		struct stored_record stored = stored_from(event);
		const struct device_record *record = &stored.record;

		if (record->device != id || record->start_ns > record->end_ns ||
		    record->end_ns > LATEST_NS || reading.err)
			continue;
		if (record->type == RECORD_IDENTITY)
			take_identity(&reading.device->identity, &stored);
		else
			reading.err = VEC_PUSH(reading.records, stored);
	}
	find_profilers(&reading);
	read_polls(&reading);
	read_channels(&reading);
	VEC_FREE(reading.records);
	map_free(&reading.series_by_key);
	return reading.err;
}

static int read_devices(const struct trace *trace, uint64_t wanted, struct counters *out)
{
	uint64_t present = 0;
	int err = 0;

	*out = (struct counters){ 0 };
	VEC_FOR(event, trace->device_events) {
		uint16_t id = stored_from(event).record.device;

		present |= id <= MAX_DEVICE_ID ? 1ULL << id : 0;
	}
	for (wanted &= present; wanted && !err; wanted &= wanted - 1)
		err = read_device(trace, __builtin_ctzll(wanted), out);
	return err;
}

int counters_read(const struct trace *trace, struct counters *out)
{
	return read_devices(trace, UINT64_MAX, out);
}

int counters_read_job(const struct job *job, struct counters *out)
{
	return read_devices(job->trace, devices_of(job), out);
}
