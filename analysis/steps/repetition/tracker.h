/* Finds a known seam again in every step. A cut is the position of a step's first item. */
#pragma once

#include "analysis/steps/repetition/seam.h"

struct tracker {
	struct seam seam;
	size_t next; /* the first position not yet looked at */
	size_t cut; /* the latest one, or where tracking began */
	bool has_cut;
	bool awaits_kernel; /* syncs and copies alone, as of a checkpoint, make no step */
};

enum tracker_horizon {
	HORIZON_BUSY, /* more items are about to come */
	HORIZON_QUIET, /* none has come for a while */
	HORIZON_END, /* none will */
};

/* Moves on to the next cut before `end`, or returns false if there is none yet. */
bool tracker_advance(struct tracker *tracker, const struct history *history, size_t end,
		     enum tracker_horizon horizon);

/* Whether the step from `previous_cut` to the latest cut is less than half a usual one. */
static inline bool tracker_is_short(const struct tracker *tracker, size_t previous_cut)
{
	return 2 * (tracker->cut - previous_cut) < tracker->seam.length;
}

/* Finds where the step that ends at the latest cut began, if it began at `from` or later. */
bool tracker_find_opening(const struct tracker *tracker, const struct history *history, size_t from,
			  size_t *opening);
