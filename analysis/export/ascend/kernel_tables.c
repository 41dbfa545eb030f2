/* kernel_details.csv, op_statistic.csv and operator_details.csv. */
#include <math.h>

#include "analysis/export/ascend/ascend.h"
#include "analysis/export/ascend/csv.h"
#include "analysis/export/ascend/durations.h"
#include "analysis/export/levels.h"
#include "analysis/export/scene/kernel_texts.h"
#include "analysis/export/scene/scene.h"

#define SHAPE_COLUMNS                                                                              \
	",Mix Block Dim,HF32 Eligible,Input Shapes,Input Data Types,Input Formats,Output Shapes,"  \
	"Output Data Types,Output Formats"

struct table {
	const struct findings *findings;
	struct labels labels;
	struct kernel_texts *texts;
	struct csv csv;
	uint64_t epoch_offset_ns, busy_until_ns;
	struct duration_table by_type;
};

static int64_t step_of(const struct findings *findings, uint64_t sent_ns)
{
	size_t next = VEC_COUNT_UNTIL(findings->steps, end_ns, sent_ns - 1);

	return findings->step_source != STEPS_NONE && next < findings->steps.count &&
			       findings->steps.items[next].start_ns < sent_ns
		       ? findings->steps.items[next].index
		       : -1;
}

static const struct kernel_texts *texts_of(const struct table *table, const struct task_kind *kind)
{
	return &table->texts[kind - table->findings->device.kinds.list.items];
}

static void write_label(struct table *table, uint32_t label)
{
	csv_text(&table->csv, label ? labels_text(&table->labels, label) : "N/A");
}

static const char *yes_or_no(bool is_so)
{
	return is_so ? "YES" : "NO";
}

static double duration_of(const struct item *item)
{
	return item->is_estimate ? item->task_kind->mean_ns
				 : (double)(item->end_ns - item->start_ns);
}

static void write_shapes(struct table *table, const struct kernel_texts *texts)
{
	csv_count(&table->csv, texts->mix_blocks);
	csv_raw(&table->csv, texts->kernel ? yes_or_no(texts->kernel->is_hf32) : "N/A");
	for (int column = 0; column < TENSOR_COLUMNS; column++)
		write_label(table, texts->tensors[column]);
}

static void write_kernel(void *context, const struct item *item)
{
	struct table *table = context;
	const struct job *job = table->findings->job;
	const struct submission *sent = item->submission;
	const struct kernel_texts *texts = texts_of(table, item->task_kind);
	uint64_t idle_from_ns = MIN(table->busy_until_ns ?: item->start_ns, item->start_ns);
	int64_t step = step_of(table->findings, sent->time_ns);
	struct csv *csv = &table->csv;

	if (item->task_kind->class == CLASS_WAIT || item->task_kind->class == CLASS_COPY)
		return;
	table->busy_until_ns = MAX(table->busy_until_ns, item->end_ns);
	if (step < 0)
		csv_raw(csv, "");
	else
		csv_count(csv, step);
	csv_count(csv, ascend_device(job));
	csv_count(csv, sent->task_id);
	csv_count(csv, submission_stream(job, sent));
	write_label(table, texts->name);
	write_label(table, texts->type);
	write_label(table, texts->core);
	csv_timestamp(csv, item->start_ns + table->epoch_offset_ns);
	csv_microseconds(csv, duration_of(item));
	csv_microseconds(csv, (double)(item->start_ns - idle_from_ns));
	csv_count(csv, texts->blocks);
	if (job->kernels.count)
		write_shapes(table, texts);
	csv_raw(csv, yes_or_no(item->is_estimate));
	csv_end_row(csv);
}

static int walk_tasks(const struct ascend_rank *rank, struct table *table, const char *header,
		      void (*visit)(void *context, const struct item *item))
{
	table->findings = rank->findings;
	table->epoch_offset_ns = epoch_offset_ns(rank->findings->job->trace);
	table->texts = kernel_texts_make(rank->findings, &table->labels);
	if (!table->texts)
		return -ENOMEM;
	fprintf(table->csv.file, "%s\n", header);
	return scene_walk(rank->findings,
			  &(struct item_visitor){ TASK_ITEMS, &table->labels, visit, table });
}

static int close_table(struct table *table, int err)
{
	free(table->texts);
	labels_free(&table->labels);
	durations_free(&table->by_type);
	return err;
}

#define KERNEL_COLUMNS                                                                             \
	"Step Id,Device_id,Task ID,Stream ID,Name,Type,Accelerator Core,Start Time(us),"           \
	"Duration(us),Wait Time(us),Block Dim"

int ascend_kernel_details(const struct ascend_rank *rank, FILE *out)
{
	struct table table = { .csv.file = out };

	return close_table(&table, walk_tasks(rank, &table,
					      rank->findings->job->kernels.count
						      ? KERNEL_COLUMNS SHAPE_COLUMNS ",Estimated"
						      : KERNEL_COLUMNS ",Estimated",
					      write_kernel));
}

static void count_kernel(void *context, const struct item *item)
{
	struct table *table = context;

	if (item->task_kind->class <= CLASS_GRAPH && !isnan(duration_of(item)))
		durations_add(&table->by_type,
			      core_type_name(kind_core(table->findings->job, item->task_kind))
				      ?: "N/A",
			      texts_of(table, item->task_kind)->type, llround(duration_of(item)));
}

static void write_type(struct table *table, const struct durations *row, uint64_t all_ns)
{
	struct csv *csv = &table->csv;

	csv_count(csv, ascend_device(table->findings->job));
	write_label(table, row->name);
	csv_raw(csv, row->kind);
	csv_count(csv, (int64_t)row->count);
	csv_microseconds(csv, (double)row->total_ns);
	csv_microseconds(csv, (double)row->least_ns);
	csv_microseconds(csv, (double)row->total_ns / (double)row->count);
	csv_microseconds(csv, (double)row->most_ns);
	csv_number(csv, 100 * (double)row->total_ns / (double)MAX(all_ns, 1));
	csv_raw(csv, yes_or_no(!table->findings->task_times.tasks.count));
	csv_end_row(csv);
}

int ascend_op_statistic(const struct ascend_rank *rank, FILE *out)
{
	struct table table = { .csv.file = out };
	uint64_t all_ns = 0;
	int err = walk_tasks(rank, &table,
			     "Device_id,OP Type,Core Type,Count,Total Time(us),Min Time(us),"
			     "Avg Time(us),Max Time(us),Ratio(%),Estimated",
			     count_kernel);

	durations_sort(&table.by_type);
	VEC_FOR(row, table.by_type.rows)
		all_ns += row->total_ns;
	VEC_FOR(row, table.by_type.rows)
		write_type(&table, row, all_ns);
	return close_table(&table, err ?: table.by_type.err);
}

/* A row for each kernel, as the framework's own operators are not seen, nor their host times. */
static void write_operator(void *context, const struct item *item)
{
	struct table *table = context;
	enum core_type core = kind_core(table->findings->job, item->task_kind);
	double on_cores_ns = core == CORE_AI_CPU || core == CORE_HCCL ? 0 : duration_of(item);
	struct csv *csv = &table->csv;

	if (item->task_kind->class == CLASS_WAIT || item->task_kind->class == CLASS_COPY)
		return;
	write_label(table, item->name);
	csv_text(csv, labels_text(&table->labels, texts_of(table, item->task_kind)->tensors[0]));
	csv_text(csv, labels_text(&table->labels, item->where));
	csv_raw(csv, "N/A,N/A");
	for (int i = 0; i < 4; i++)
		csv_microseconds(csv, i < 2 ? duration_of(item) : on_cores_ns);
	csv_raw(csv, yes_or_no(item->is_estimate));
	csv_end_row(csv);
}

int ascend_operator_details(const struct ascend_rank *rank, FILE *out)
{
	struct table table = { .csv.file = out };

	return close_table(&table, walk_tasks(rank, &table,
					      "Name,Input Shapes,Call Stack,Host Self "
					      "Duration(us),Host Total Duration(us),"
					      "Device Self Duration(us),Device Total Duration(us),"
					      "Device Self Duration With AICore(us),Device Total "
					      "Duration With AICore(us),Estimated",
					      write_operator));
}
