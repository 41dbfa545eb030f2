/* api_statistic.csv: the calls and ioctls that were seen whole. */
#include "analysis/export/ascend/ascend.h"
#include "analysis/export/ascend/csv.h"
#include "analysis/export/ascend/durations.h"
#include "analysis/export/levels.h"
#include "analysis/export/scene/scene.h"

static void add_call(void *context, const struct item *item)
{
	const struct level *level =
		item->kind == ITEM_IOCTL ? &levels[LEVEL_DRIVER] : call_level(item->span->code);

	if (!item->is_cut)
		durations_add(context, level->name, item->name, item->end_ns - item->start_ns);
}

static void write_row(struct csv *csv, const struct labels *labels, const struct durations *row)
{
	csv_raw(csv, "host");
	csv_raw(csv, row->kind);
	csv_text(csv, labels_text(labels, row->name));
	csv_microseconds(csv, (double)row->total_ns);
	csv_count(csv, (int64_t)row->count);
	csv_microseconds(csv, (double)row->total_ns / (double)row->count);
	csv_microseconds(csv, (double)row->least_ns);
	csv_microseconds(csv, (double)row->most_ns);
	csv_number(csv, row->squares / (double)(row->count * NS_PER_US * NS_PER_US));
	csv_end_row(csv);
}

int ascend_api_statistic(const struct ascend_rank *rank, FILE *out)
{
	struct duration_table table = { 0 };
	struct labels labels = { 0 };
	struct csv csv = { .file = out };
	struct item_visitor visitor = { 1U << ITEM_CALL | 1U << ITEM_IOCTL, &labels, add_call,
					&table };
	int err = scene_walk(rank->findings, &visitor) ?: table.err;

	durations_sort(&table);
	csv_raw(&csv, "Device_id,Level,API Name,Time(us),Count,Avg(us),Min(us),Max(us),Variance");
	csv_end_row(&csv);
	VEC_FOR(row, table.rows)
		write_row(&csv, &labels, row);
	durations_free(&table);
	labels_free(&labels);
	return err;
}
