/* The items that the device itself reported. */
#include "analysis/export/scene/stage.h"

/* A task belongs whole to the time in which it was sent, as it does to that step. */
void show_tasks(struct stage *stage)
{
	VEC_FOR(task, stage->findings->task_times.tasks) {
		const struct submission *sent = &stage->job->submissions.items[task->submission];

		if (intervals_cover(&stage->stretches,
				    (struct interval){ sent->time_ns - 1, sent->time_ns }))
			stage->visitor->visit(
				stage->visitor->context,
				&(struct item){ ITEM_TASK, task->start_ns, task->end_ns,
						stage->trace->threads.items[sent->thread],
						.name = stage_label(stage, LABEL_OP, sent->op),
						.serial = stage_serial(stage, sent),
						.submission = sent });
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
	VEC_FOR(device, stage->findings->counters.devices) {
		VEC_FOR(series, device->series) {
			if (strcmp(series->name, COUNTER_PROCESS_MEMORY) != 0 ||
			    series->part == stage->job->pid)
				show_series(stage, device, series);
		}
	}
}
