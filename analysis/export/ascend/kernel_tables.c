/* kernel_details.csv and op_statistic.csv, for device times that were measured. */
#include "analysis/export/ascend/ascend.h"
#include "analysis/export/ascend/csv.h"
#include "analysis/export/ascend/durations.h"
#include "analysis/export/levels.h"
#include "analysis/export/scene/scene.h"

struct kernels {
	const struct findings *findings;
	struct labels labels;
	struct csv csv;
	uint64_t epoch_offset_ns, busy_until_ns;
	struct duration_table by_name;
};

static int64_t step_of(const struct findings *findings, uint64_t sent_ns)
{
	size_t next = VEC_COUNT_UNTIL(findings->steps, end_ns, sent_ns - 1);

	return findings->step_source != STEPS_NONE && next < findings->steps.count &&
			       findings->steps.items[next].start_ns < sent_ns
		       ? findings->steps.items[next].index
		       : -1;
}

static void write_kernel(void *context, const struct item *item)
{
	struct kernels *kernels = context;
	const struct job *job = kernels->findings->job;
	const struct submission *sent = item->submission;
	int64_t step = step_of(kernels->findings, sent->time_ns);
	uint64_t idle_from_ns = MIN(kernels->busy_until_ns ?: item->start_ns, item->start_ns);
	struct csv *csv = &kernels->csv;

	if (!submission_is_launch(sent))
		return;
	kernels->busy_until_ns = MAX(kernels->busy_until_ns, item->end_ns);
	if (step < 0)
		csv_raw(csv, "");
	else
		csv_count(csv, step);
	csv_count(csv, ascend_device(job));
	csv_count(csv, sent->task_id);
	csv_count(csv, submission_stream(job, sent));
	/* The kernel's own name and type cannot be seen, so the operator's stands for both. */
	csv_text(csv, labels_text(&kernels->labels, item->name));
	csv_text(csv, labels_text(&kernels->labels, item->name));
	csv_raw(csv, submission_core(job, sent));
	csv_timestamp(csv, item->start_ns + kernels->epoch_offset_ns);
	csv_microseconds(csv, (double)(item->end_ns - item->start_ns));
	csv_microseconds(csv, (double)(item->start_ns - idle_from_ns));
	csv_count(csv, -1);
	csv_end_row(csv);
}

static int walk_kernels(const struct ascend_rank *rank, struct kernels *kernels, const char *header,
			void (*visit)(void *context, const struct item *item))
{
	kernels->findings = rank->findings;
	kernels->epoch_offset_ns = epoch_offset_ns(rank->findings->job->trace);
	csv_raw(&kernels->csv, header);
	csv_end_row(&kernels->csv);
	return scene_walk(rank->findings, &(struct item_visitor){ 1U << ITEM_TASK, &kernels->labels,
								  visit, kernels });
}

int ascend_kernel_details(const struct ascend_rank *rank, FILE *out)
{
	struct kernels kernels = { .csv.file = out };
	int err = walk_kernels(rank, &kernels,
			       "Step Id,Device_id,Task ID,Stream ID,Name,Type,Accelerator Core,"
			       "Start Time(us),Duration(us),Wait Time(us),Block Dim",
			       write_kernel);

	labels_free(&kernels.labels);
	return err;
}

static void count_kernel(void *context, const struct item *item)
{
	struct kernels *kernels = context;

	if (item->submission->class == TASK_KERNEL)
		durations_add(&kernels->by_name,
			      submission_core(kernels->findings->job, item->submission), item->name,
			      item->end_ns - item->start_ns);
}

static void write_operator(struct kernels *kernels, const struct durations *row, uint64_t all_ns)
{
	struct csv *csv = &kernels->csv;

	csv_count(csv, ascend_device(kernels->findings->job));
	csv_text(csv, labels_text(&kernels->labels, row->name));
	csv_raw(csv, row->kind);
	csv_count(csv, (int64_t)row->count);
	csv_microseconds(csv, (double)row->total_ns);
	csv_microseconds(csv, (double)row->least_ns);
	csv_microseconds(csv, (double)row->total_ns / (double)row->count);
	csv_microseconds(csv, (double)row->most_ns);
	csv_number(csv, 100 * (double)row->total_ns / (double)MAX(all_ns, 1));
	csv_end_row(csv);
}

int ascend_op_statistic(const struct ascend_rank *rank, FILE *out)
{
	struct kernels kernels = { .csv.file = out };
	uint64_t all_ns = 0;
	int err = walk_kernels(rank, &kernels,
			       "Device_id,OP Type,Core Type,Count,Total Time(us),Min Time(us),"
			       "Avg Time(us),Max Time(us),Ratio(%)",
			       count_kernel);

	durations_sort(&kernels.by_name);
	VEC_FOR(row, kernels.by_name.rows)
		all_ns += row->total_ns;
	VEC_FOR(row, kernels.by_name.rows)
		write_operator(&kernels, row, all_ns);
	durations_free(&kernels.by_name);
	labels_free(&kernels.labels);
	return err ?: kernels.by_name.err;
}
