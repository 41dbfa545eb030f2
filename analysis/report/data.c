/* MindSpore's dataset pipeline, and PyTorch's loader workers. */
#include <inttypes.h>
#include <math.h>

#include "analysis/job/pipeline.h"
#include "analysis/report/parts.h"
#include "analysis/support/text.h"

#define SHOWN_WORKERS 16
#define LISTED_LINES 5

static void print_stages(const data_stages *stages, FILE *out)
{
	fprintf(out, "\nDataset pipeline, from the job back to its source\n  %12s %10s  %s\n",
		"queue", "rows/s", "stage");
	VEC_FOR(stage, *stages) {
		if (stage->sums[STAGE_CAPACITY])
			fprintf(out, "  %6.1f of %-2" PRIu64 " %10.1f  %s (id %d)%s\n",
				stage_depth(stage), stage->sums[STAGE_CAPACITY], stage_rate(stage),
				stage->name, stage_number(stage->id),
				stage->is_slowest ? ", the slow stage: its queue runs dry, and its "
						    "input does not"
						  : "");
	}
}

static double share_of(const struct worker *worker, uint64_t ns)
{
	return (double)ns / (double)MAX(worker->busy_ns + worker->blocked_ns +
						worker->preempted_ns + worker->idle_ns,
					1);
}

static void print_workers(const struct findings *findings, FILE *out)
{
	fprintf(out, "\nDataLoader workers\n  %8s %6s %8s %10s %6s  %s\n", "pid", "busy", "blocked",
		"preempted", "idle", "hottest line");
	for (size_t i = 0; i < MIN(findings->workers.count, SHOWN_WORKERS); i++) {
		const struct worker *worker = &findings->workers.items[i];
		char where[CULPRIT_SIZE];

		where_describe(findings->job,
			       worker->lines.count ? worker->lines.items[0].stack : 0, where);
		fprintf(out, "  %8u %6s %8s %10s %6s  %s\n",
			findings->job->trace->threads.items[worker->thread]->pid,
			percent_words(share_of(worker, worker->busy_ns)).text,
			percent_words(share_of(worker, worker->blocked_ns)).text,
			percent_words(share_of(worker, worker->preempted_ns)).text,
			percent_words(share_of(worker, worker->idle_ns)).text, where);
	}
}

int data_print(const struct findings *findings, FILE *out)
{
	data_stages stages;
	int err = data_stages_find(findings, &stages);

	if (stages.count)
		print_stages(&stages, out);
	if (findings->workers.count)
		print_workers(findings, out);
	if (!stages.count && !findings->workers.count &&
	    trace_property(findings->job->trace, PROPERTY_DATA_PROCESS))
		fprintf(out, "\nNo MindSpore dataset and no DataLoader worker was seen at work.\n");
	VEC_FREE(stages);
	return err;
}

static void write_stage(const struct data_stage *stage, struct json_out *json)
{
	json_open(json, NULL, '{');
	json_text(json, "stage", stage->name);
	json_integer(json, "dataset", stage->id >> STAGE_TREE_SHIFT);
	json_if_known(json, "id", stage_number(stage->id));
	json_if_known(json, "parent", stage_number(stage->parent));
	json_number(json, "depth", stage_depth(stage));
	json_if_known(json, "capacity", (int64_t)stage->sums[STAGE_CAPACITY] ?: -1);
	json_number(json, "rows_per_s", stage_rate(stage));
	json_bool(json, "is_slowest", stage->is_slowest);
	json_close(json, '}');
}

static void write_worker(const struct job *job, const struct worker *worker, struct json_out *json)
{
	char where[CULPRIT_SIZE];

	json_open(json, NULL, '{');
	json_integer(json, "pid", job->trace->threads.items[worker->thread]->pid);
	json_integer(json, "busy_ns", (int64_t)worker->busy_ns);
	json_integer(json, "blocked_ns", (int64_t)worker->blocked_ns);
	json_integer(json, "preempted_ns", (int64_t)worker->preempted_ns);
	json_integer(json, "idle_ns", (int64_t)worker->idle_ns);
	json_open(json, "lines", '[');
	for (size_t i = 0; i < MIN(worker->lines.count, LISTED_LINES); i++) {
		where_describe(job, worker->lines.items[i].stack, where);
		json_open(json, NULL, '{');
		json_text(json, "where", where);
		json_integer(json, "ns", (int64_t)worker->lines.items[i].ns);
		json_close(json, '}');
	}
	json_close(json, ']');
	json_close(json, '}');
}

int data_write_json(const struct findings *findings, struct json_out *json)
{
	data_stages stages;
	int err;

	if (!trace_property(findings->job->trace, PROPERTY_DATA_PROCESS))
		return 0;
	err = data_stages_find(findings, &stages);
	json_open(json, "pipeline", '[');
	VEC_FOR(stage, stages)
		write_stage(stage, json);
	json_close(json, ']');
	json_open(json, "workers", '[');
	VEC_FOR(worker, findings->workers)
		write_worker(findings->job, worker, json);
	json_close(json, ']');
	VEC_FREE(stages);
	return err;
}
