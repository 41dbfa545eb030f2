/* What the parts of scene_walk() share. */
#pragma once

#include "analysis/export/scene/scene.h"

struct stage {
	struct findings *findings;
	const struct job *job;
	const struct trace *trace;
	const struct item_visitor *visitor;
	interval_list stretches; /* that are exported */
	struct interval part; /* of them and between them, that is at hand */
	uint64_t sent_before; /* that part */
	uint64_t *shown_depths; /* as job.queues */
	uint64_t *free_ns; /* likewise: when the last estimated task ends */
	VEC(struct mark) open_ranges;
	bool *shown; /* as trace.threads */
	struct map labels_by_key;
	int err; /* sticks */
};

enum label_source {
	LABEL_CAUSE,
	LABEL_BAND,
	LABEL_OP,
	LABEL_KIND,
	LABEL_CALL,
	LABEL_IOCTL,
	LABEL_TEXT,
	LABEL_WHERE,
	LABEL_CULPRIT, /* plus the enum subject_type */
};

uint32_t stage_label(struct stage *stage, enum label_source source, uint32_t number);
/* Gives the item the slice's times, cause, culprit and place. */
void stage_explain(struct stage *stage, const struct slice *slice, struct item *item);
/* Passes on what lies within the stretches, if it ends in the part at hand. */
void stage_show(struct stage *stage, const struct item *item);

/* `sent` is in the part at hand. */
uint64_t stage_serial(const struct stage *stage, const struct submission *sent);

/* In threads.c. The choice comes first. */
void choose_threads(struct stage *stage);
void show_ioctls(struct stage *stage);
void show_states(struct stage *stage);
void show_wakeups(struct stage *stage);
void show_cpu_runs(struct stage *stage);

/* In device.c. */
void show_tasks(struct stage *stage);
void show_estimated_tasks(struct stage *stage);
void show_counters(struct stage *stage);

/* In stacks.c. */
void show_stacks(struct stage *stage);
