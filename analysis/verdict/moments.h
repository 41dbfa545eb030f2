/* Walks a job's time, joining what its launch path did with whether the device had work. */
#pragma once

#include "analysis/verdict/findings.h"

/* A stretch with one cause, one kind of evidence, and no submission or step boundary inside. */
struct moment {
	struct path_step path; /* the slice's times are the moment's */
	double starved_ns; /* expected */
	double own_ns; /* starved too, but only because of our probes */
	const struct evidence *evidence; /* NULL where only the odds speak */
	uint64_t sent_ns; /* the last submission before it */
	uint64_t gap_end_ns; /* the next one */
	const struct submission *next; /* NULL at the end, and where no probe saw it */
	struct step *step; /* NULL between steps */
};

/*
 * Visits all of `range` in order, as findings_walk() does. A moment is the same whatever range
 * it is asked for in.
 */
int moments_walk(struct findings *findings, struct interval range,
		 int (*visit)(void *context, const struct moment *moment), void *context);
/* The same for all the time that the figures speak of. */
int moments_walk_covered(struct findings *findings,
			 int (*visit)(void *context, const struct moment *moment), void *context);

/* Where its thread was, which for the refill after a sync is not the sync. */
static inline uint32_t moment_running_stack(const struct moment *moment)
{
	return moment->path.slice.cause == CAUSE_SYNC ? moment->path.slice.running_stack
						      : moment->path.slice.python_stack;
}
