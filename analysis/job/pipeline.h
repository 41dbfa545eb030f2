/* The stages of a MindSpore job's datasets, from the polls of their queues. */
#pragma once

#include "analysis/verdict/findings.h"

struct data_stage {
	const char *name;
	uint32_t id, parent; /* as in the gauges */
	uint64_t sums[GAUGE_VALUES]; /* by enum stage_value; the capacity is the latest */
	bool is_slowest; /* and the job waits for it */
};

/* Each comes before those that feed it. */
typedef VEC(struct data_stage) data_stages;

int data_stages_find(const struct findings *findings, data_stages *out);

/* Both are NAN for a stage that has no queue. */
double stage_depth(const struct data_stage *stage);
double stage_rate(const struct data_stage *stage);

/* As MindSpore numbers it; -1 for none. */
static inline int stage_number(uint32_t id)
{
	return (int)(id & ((1U << STAGE_TREE_SHIFT) - 1)) - 1;
}
