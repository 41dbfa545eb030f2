/*
 * Lays out how the device spent a job's time, so that the totals are those of the report.
 *
 * Most gaps are shorter than a queue sample, and only their expected starved time is known. Such
 * time is pooled for about a millisecond, and drawn as the work first and the starved time last.
 */
#pragma once

#include "analysis/verdict/findings.h"

enum band_kind {
	BAND_COMPUTING,
	BAND_COMMUNICATION,
	BAND_NOT_OVERLAPPED,
	BAND_FREE,
	BAND_STARVED, /* the free time once more, by cause and culprit */
	BAND_NO_WORK,
	BAND_KINDS,
};

/* It never crosses the end of a step. Those of one kind come in order, and are disjoint. */
struct band {
	struct path_step path; /* the slice's times are the band's; the rest is for BAND_STARVED */
	enum band_kind kind;
	bool is_estimate;
	const struct step *step; /* NULL between steps */
};

/* As the vendor's Overlap Analysis calls it, where that has it. */
const char *band_name(enum band_kind kind);
/* Then all but BAND_STARVED follow the vendor's definitions, by which copies and waits are free. */
bool bands_are_measured(const struct findings *findings);
int bands_walk(struct findings *findings, struct interval range,
	       void (*visit)(void *context, const struct band *band), void *context);
