/* The vendor's files on tensors. Single ones are from the deep steps, which precede the rest. */
#include "analysis/export/ascend/ascend.h"
#include "analysis/export/ascend/csv.h"
#include "analysis/export/ascend/vendor_counters.h"
#include "analysis/export/scene/scene.h"
#include "analysis/support/json_out.h"

#define TENSOR_ROLES 8 /* the first column, which stays 0, and seven */

struct level {
	uint64_t time_ns;
	struct pool_totals totals;
};

typedef VEC(struct level) level_list;

static int by_time(const void *a, const void *b)
{
	return COMPARE(((const struct level *)a)->time_ns, ((const struct level *)b)->time_ns);
}

/* MindSpore's probes see only what is allocated, so the poll before gives the rest. */
static int list_levels(const struct job *job, level_list *out)
{
	uint64_t reserved = BYTES_UNKNOWN;
	int err = 0;

	VEC_FOR(gauge, job->gauges) {
		const uint64_t *values = gauge->values;

		if (!err && gauge->kind == GAUGE_TENSORS)
			err = VEC_PUSH(*out, (struct level){ gauge->time_ns,
							     { values[TENSORS_ALLOCATED],
							       values[TENSORS_RESERVED],
							       values[TENSORS_ACTIVE], 0 } });
	}
	VEC_FOR(tensor, job->allocations) {
		const struct tensor_life *life = &tensor->life;

		if (!err && life->born_ns && life->at_birth.allocated != BYTES_UNKNOWN)
			err = VEC_PUSH(*out, (struct level){ life->born_ns, life->at_birth });
		/* An older one may be a workspace, which has totals of its own. */
		if (!err && life->born_ns && life->freed_ns &&
		    life->at_free.allocated != BYTES_UNKNOWN)
			err = VEC_PUSH(*out, (struct level){ life->freed_ns, life->at_free });
	}
	VEC_SORT(*out, by_time);
	VEC_FOR(level, *out)
		level->totals.reserved = reserved =
			level->totals.reserved == BYTES_UNKNOWN ? reserved : level->totals.reserved;
	return err;
}

static void write_totals(struct csv *csv, const struct pool_totals *totals, bool is_known)
{
	const uint64_t values[] = { totals->allocated, totals->reserved, totals->active };

	for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
		if (is_known && values[i] != BYTES_UNKNOWN)
			csv_number(csv, (double)values[i] / BYTES_PER_MB);
		else
			csv_raw(csv, "");
	}
}

static void write_place(struct csv *csv, const struct job *job, uint64_t stream)
{
	char device[32];

	if (!job_property(job, PROPERTY_MINDSPORE))
		csv_count(csv, (int64_t)(stream & INT64_MAX));
	snprintf(device, sizeof(device), "NPU:%d", ascend_device(job));
	csv_raw(csv, device);
	csv_end_row(csv);
}

static struct csv begin_table(const struct job *job, const char *columns, FILE *out)
{
	fputs(columns, out);
	return csv_begin(out, job_property(job, PROPERTY_MINDSPORE) ? "Device Type"
								    : "Stream Ptr,Device Type");
}

int ascend_memory_record(const struct ascend_rank *rank, FILE *out)
{
	const struct job *job = rank->findings->job;
	struct csv csv = begin_table(
		job,
		"Component,Timestamp(us),Total Allocated(MB),Total Reserved(MB),Total Active(MB),",
		out);
	uint64_t offset_ns = epoch_offset_ns(job->trace);
	const char *component = job_property(job, PROPERTY_MINDSPORE) ? "MindSpore" : "PTA";
	level_list levels = { 0 };
	int err = list_levels(job, &levels);

	VEC_FOR(level, levels) {
		csv_raw(&csv, component);
		csv_timestamp(&csv, level->time_ns + offset_ns);
		write_totals(&csv, &level->totals, true);
		write_place(&csv, job, level->totals.stream);
	}
	VEC_FREE(levels);
	return err;
}

int ascend_operator_memory(const struct ascend_rank *rank, FILE *out)
{
	const struct job *job = rank->findings->job;
	struct csv csv = begin_table(
		job,
		"Name,Size(KB),Allocation Time(us),Release Time(us),Active Release "
		"Time(us),Duration(us),Active Duration(us),"
		"Allocation Total Allocated(MB),Allocation Total Reserved(MB),Allocation Total "
		"Active(MB),"
		"Release Total Allocated(MB),Release Total Reserved(MB),Release Total Active(MB),",
		out);
	uint64_t offset_ns = epoch_offset_ns(job->trace);

	VEC_FOR(tensor, job->allocations) {
		const struct tensor_life *life = &tensor->life;
		const uint64_t times[] = { life->born_ns, life->freed_ns, life->reusable_ns };

		if (!life->born_ns)
			continue;
		csv_text(&csv, trace_text(job->trace, tensor->name));
		csv_number(&csv, (double)tensor->bytes / BYTES_PER_KB);
		for (size_t i = 0; i < ARRAY_SIZE(times); i++)
			times[i] ? csv_timestamp(&csv, times[i] + offset_ns) : csv_raw(&csv, "");
		for (size_t i = 1; i < ARRAY_SIZE(times); i++)
			times[i] ? csv_microseconds(&csv, (double)(times[i] - life->born_ns))
				 : csv_raw(&csv, "");
		write_totals(&csv, &life->at_birth, true);
		write_totals(&csv, &life->at_free, life->freed_ns);
		write_place(&csv, job, life->at_birth.stream);
	}
	return 0;
}

/* In the form of export_memory_timeline(), with all bytes under the last role, which is none. */
int ascend_memory_timeline(const struct ascend_rank *rank, FILE *out)
{
	uint64_t offset_ns = epoch_offset_ns(rank->findings->job->trace);
	struct json_out json = { .file = out };
	level_list levels = { 0 };
	int err = list_levels(rank->findings->job, &levels);

	json_open(&json, NULL, '[');
	json_open(&json, NULL, '[');
	VEC_FOR(level, levels)
		json_integer(&json, NULL, (int64_t)((level->time_ns + offset_ns) / NS_PER_US));
	json_close(&json, ']');
	json_open(&json, NULL, '[');
	VEC_FOR(level, levels) {
		json_open(&json, NULL, '[');
		for (int role = 0; role < TENSOR_ROLES; role++)
			json_integer(&json, NULL, 0);
		json_if_known(&json, NULL, (int64_t)level->totals.allocated);
		json_close(&json, ']');
	}
	json_close(&json, ']');
	json_close(&json, ']');
	VEC_FREE(levels);
	return err;
}
