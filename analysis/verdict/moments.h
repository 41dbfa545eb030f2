/* Walks a job's time, joining what its launch path did with whether the device had work. */
#pragma once

#include "analysis/verdict/findings.h"

/* A stretch with one cause, one kind of evidence, and no submission or step boundary inside. */
struct moment {
	struct path_step path; /* the slice's times are the moment's */
	double starved_ns; /* expected */
	const struct evidence *evidence; /* NULL where only the odds speak */
	uint64_t sent_ns; /* the last submission before it */
	size_t submission; /* the next one; may be past the last */
	struct step *step; /* NULL between steps */
};

/* Visits all of `range` in order. Stops when `visit` returns non-0, and returns that. */
int moments_walk(struct findings *findings, struct interval range,
		 int (*visit)(void *context, const struct moment *moment), void *context);
/* The same for all the time that the figures speak of. */
int moments_walk_covered(struct findings *findings,
			 int (*visit)(void *context, const struct moment *moment), void *context);
