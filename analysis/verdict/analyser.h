/*
 * Makes the findings of a trace's jobs, one window of history at a time. A first pass teaches the
 * model: steps, the threads' parts and the time to cover. A second attributes that time.
 */
#pragma once

#include "analysis/verdict/findings.h"

typedef VEC(struct findings *) findings_list;

/* Start from zero, with the first two set. */
struct analyser {
	const struct trace *trace;
	const struct findings_options *options;
	VEC(struct job_analysis) jobs; /* as trace.jobs */
};

/* The first pass: a window_visitor, whose context is the analyser. */
int analyser_learn(void *context, struct interval extent);
/*
 * The second. It appends the findings of each job that has any of the selected steps; they keep
 * `windows`, which is NULL if the trace holds all history.
 */
int analyser_finish(struct analyser *analyser, struct windows *windows, findings_list *out);
void analyser_free(struct analyser *analyser);

/* Both passes for one job, over the history at hand. -ERANGE: no step is among those selected. */
int findings_make(const struct job *job, const struct findings_options *options,
		  struct findings **out);
void findings_free(struct findings *findings); /* accepts NULL */
