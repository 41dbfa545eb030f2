/*
 * The lanes of kernels, Python frames and ranges. What they show may begin steps before, so one
 * walk of the scene fills them for all steps.
 */
#pragma once

#include "analysis/export/html/lane.h"
#include "analysis/export/html/plan.h"
#include "analysis/export/scene/labels.h"

#define RANGE_ROWS 3

enum {
	NAMED_KERNELS,
	NAMED_LINES,
	NAMED_FUNCTIONS,
	NAMED_RANGES, /* the innermost first */
	NAMED_LANES = NAMED_RANGES + RANGE_ROWS,
};

struct named_lanes {
	struct findings *findings;
	const struct plan *plan;
	struct map by_place;
	struct labels labels;
	size_t latest[NAMED_LANES]; /* the step that each was last given a cell in */
	uint64_t free_ns[RANGE_ROWS];
	int err; /* sticks */
};

/* Free `out` in any case. */
int named_lanes_fill(struct findings *findings, const struct plan *plan, struct named_lanes *out);
/* `step` is its position. NULL if that lane is empty. */
struct lane *named_lane(const struct named_lanes *lanes, size_t step, size_t number);
void named_lanes_free(struct named_lanes *lanes);
