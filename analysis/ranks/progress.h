/* How one job's device went through its collectives. Times are on the job's own clock. */
#pragma once

#include "analysis/ranks/collectives.h"
#include "analysis/verdict/findings.h"

/* A collective ended, which it does at the same instant on every rank. */
struct beat {
	uint64_t time_ns;
	uint64_t since_ns; /* the beat before; 0 if one may have been missed */
};

struct progress {
	interval_list seen; /* covered time in which the task at each queue's head was known */
	interval_list waits; /* the part of it that was communication wait */
	uint64_t seen_ns, wait_ns;
	uint64_t covered_ns; /* that could have been seen */
	VEC(struct beat) beats;
	double blur_ns; /* the time between the two samples around a typical instant */
	/* Point-to-point calls alone join the stages of a pipeline, which are never alike. */
	bool joins_groups;
	struct collectives collectives;
	size_t calls; /* of communication */
	struct span last_call; /* if there are any */
	/* As the last sample left it. */
	struct span head_call; /* its code is 0 unless a collective was at the head of a queue */
	uint64_t head_since_ns;
	bool head_unknown;

	/* From one window to the next. */
	const struct findings *findings;
	uint64_t beat_ns, beat_call_ns, beat_task_ns;
	double squares;
};

/* NULL: out of memory. */
struct progress *progress_new(const struct findings *findings);
/* `window` is the one at hand. */
int progress_add(struct progress *progress, struct interval window);
void progress_free(struct progress *progress); /* accepts NULL */
/* An upper estimate of the sampling variance of a wait of `wait_ns` that was measured in `range`.
 */
double progress_wait_variance(const struct progress *progress, struct interval range,
			      double wait_ns);
