/* One row of a timeline, and how it is cut down to a size that a page can hold. */
#pragma once

#include "analysis/causes/cause.h"

/* A cell's kind is a cause, or one of these. The page gets their names with the causes'. */
enum cell_kind {
	CELL_WAITING = CAUSES, /* for another thread, which has a lane of its own */
	CELL_MEASURED,
	CELL_ESTIMATED,
	CELL_LAUNCH, /* the subject is an op */
	CELL_COLLECTIVE, /* likewise */
	CELL_CALL,
	CELL_KERNEL, /* in these three, the subject and the stack are labels */
	CELL_FRAME,
	CELL_RANGE,
	CELL_KINDS,
};

const char *cell_kind_name(unsigned kind);

struct cell {
	struct slice slice; /* `cause` is the kind */
	double value;
	uint32_t merged; /* how many cells it stands for; 0 if only itself */
};

struct lane {
	struct interval extent;
	VEC(struct cell) cells;
};

/* Cells come in order. Each is cut to the extent and to what the one before left free. */
int lane_add(struct lane *lane, struct slice slice, double value);
/* The same, but a cell that only continues the one before lengthens that. */
int lane_extend(struct lane *lane, struct slice slice, double value);
/*
 * If there are more than `allowance` cells, merges those shorter than that part of the extent. A
 * merged cell has the kind that took most of it, and the mean value. At most twice as many remain.
 */
void lane_reduce(struct lane *lane, size_t allowance);
