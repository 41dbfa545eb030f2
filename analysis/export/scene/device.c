/* The items of the device itself. */
#include <math.h>

#include "analysis/export/scene/stage.h"

/* An estimate may stray this far from the samples, which are a few times closer together. */
#define SLACK_NS (5 * NS_PER_MS)
#define MAX_ESTIMATE_NS (3600 * NS_PER_S)

/* A task belongs whole to the time in which it was sent, as it does to that step. */
static bool is_exported(const struct stage *stage, const struct submission *sent)
{
	return intervals_cover(&stage->stretches,
			       (struct interval){ sent->time_ns - 1, sent->time_ns });
}

static void show_task(struct stage *stage, struct item item)
{
	const struct deep_launch *launch = heads_launch(&stage->findings->heads, item.submission);

	item.thread = stage->trace->threads.items[item.submission->thread];
	item.name = stage_label(stage, LABEL_KIND,
				item.task_kind - stage->findings->device.kinds.list.items);
	item.where = launch && launch->stack ? stage_label(stage, LABEL_WHERE, launch->stack) : 0;
	item.serial = stage_serial(stage, item.submission);
	stage->visitor->visit(stage->visitor->context, &item);
}

void show_tasks(struct stage *stage)
{
	const struct findings *findings = stage->findings;

	VEC_FOR(task, findings->task_times.tasks) {
		const struct submission *sent = &stage->job->submissions.items[task->submission];

		if (is_exported(stage, sent))
			show_task(stage,
				  (struct item){ ITEM_TASK, task->start_ns, task->end_ns,
						 .task_kind = task_kind_of(&findings->device.kinds,
									   &findings->heads, sent),
						 .submission = sent });
	}
}

static uint64_t length_of(const struct task_kind *kind)
{
	return (uint64_t)fmin(fmax(kind->mean_ns, 0), (double)MAX_ESTIMATE_NS);
}

/* It follows the task before, unless it would then end far from the sample that showed so. */
static uint64_t estimate_start(const struct stage *stage, const struct submission *sent,
			       uint64_t length_ns)
{
	uint32_t finished_by =
		stage->findings->heads.tasks[sent - stage->job->submissions.items].finished_by;
	uint64_t start_ns = stage->free_ns[sent->queue], seen_ns;

	if (finished_by) {
		seen_ns = stage->job->queue_samples.items[finished_by - 1].time_ns;
		seen_ns -= MIN(seen_ns, length_ns);
		if (start_ns > seen_ns + SLACK_NS || start_ns + SLACK_NS < seen_ns)
			start_ns = seen_ns;
	}
	return MAX(start_ns, sent->time_ns);
}

static void show_estimate(struct stage *stage, const struct submission *sent,
			  const struct task_kind *kind)
{
	uint64_t start_ns = stage->free_ns[sent->queue];

	stage->free_ns[sent->queue] += length_of(kind);
	show_task(stage,
		  (struct item){ ITEM_ESTIMATED_TASK, start_ns, stage->free_ns[sent->queue],
				 .task_kind = kind, .is_estimate = true, .submission = sent });
}

void show_estimated_tasks(struct stage *stage)
{
	const struct findings *findings = stage->findings;
	const struct kinds *kinds = &findings->device.kinds;

	if (findings->task_times.tasks.count || !findings->device.operators.count)
		return;
	VEC_FOR_WITHIN(sent, stage->job->submissions, time_ns, stage->part) {
		const struct task_kind *kind = task_kind_of(kinds, &findings->heads, sent);
		const uint32_t *parts = kinds->graph_parts.items;
		uint64_t length_ns = length_of(kind);

		if (!is_exported(stage, sent))
			continue;
		for (uint32_t i = 0; i < kind->parts; i++)
			length_ns += length_of(&kinds->list.items[parts[kind->first_part + i]]);
		stage->free_ns[sent->queue] = estimate_start(stage, sent, length_ns);
		for (uint32_t i = 0; i < kind->parts; i++)
			show_estimate(stage, sent, &kinds->list.items[parts[kind->first_part + i]]);
		show_estimate(stage, sent, kind);
	}
}

static void show_series(struct stage *stage, const struct device *device,
			const struct series *series)
{
	struct item item = { ITEM_COUNTER, .thread = stage->trace->threads.items[0],
			     .name = labels_add(stage->visitor->labels, series->name),
			     .counter = { device, series, 0 } };

	VEC_FOR(value, series->values) {
		item.start_ns = value->start_ns;
		item.end_ns = value->end_ns;
		item.counter.value = value->value;
		stage_show(stage, &item);
	}
}

void show_counters(struct stage *stage)
{
	VEC_FOR(series, findings_curves(stage->findings)->series)
		show_series(stage, findings_curves(stage->findings), series);
	VEC_FOR(device, stage->findings->counters.devices) {
		VEC_FOR(series, device->series) {
			if (strcmp(series->name, COUNTER_PROCESS_MEMORY) != 0 ||
			    series->part == stage->job->pid)
				show_series(stage, device, series);
		}
	}
}
