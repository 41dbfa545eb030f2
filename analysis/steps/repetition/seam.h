/* Where one step ends and the next begins, and how to know that place again. */
#pragma once

#include "analysis/steps/repetition/loop.h"

#define SEAM_GUIDES 3

/* A landmark near the end of a step. The next step's first item comes `distance` items later. */
struct guide {
	struct sign sign;
	size_t distance;
};

struct seam {
	struct guide guides[SEAM_GUIDES]; /* the nearest first */
	size_t guide_count;
	uint32_t last_symbol, first_symbol, second_symbol; /* of a step */
	size_t length; /* of a step, in items */
	size_t spread; /* by how much steps were seen to differ from it */
	bool computes; /* steps have kernels */
	bool rigid; /* steps have exactly that length */
	double period_ns;
	double opening_gap_ns; /* from a step's boundary to its first item */
};

/* Returns 0 or -ENOMEM. */
int seam_place(const struct loop *step, struct seam *seam);
