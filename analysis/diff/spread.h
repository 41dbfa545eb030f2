/* A figure of one side of a comparison, and how far it may be off. See docs/method.md. */
#pragma once

#include "analysis/verdict/findings.h"

/* Fewer steps, or runs, have no spread worth the name. */
#define LEAST_REPEATS 3

/* A metric is a cause's starved time, or one of these. */
enum metric {
	METRIC_STEP_TIME = CAUSES, /* by the wall clock */
	METRIC_WORKING_TIME, /* the same without a server's pauses */
	METRIC_STARVED,
	METRIC_COMMUNICATION,
};

/* One process; a schedule may have spread it over several captures. */
struct run {
	VEC(const struct findings *) parts;
};

typedef VEC(struct run) run_list;

size_t run_steps(const struct run *run);

struct figure {
	double mean;
	double deviation; /* between steps; NaN with only one */
	double error, freedom; /* the mean's standard error, NaN if unknown, and its degrees */
	double below, above; /* how far the evidence of starvation lets the mean be off */
};

/* Nanoseconds a step or, with `as_share`, a share of the time. Each run must have a step. */
struct figure figure_measure(const run_list *runs, unsigned metric, bool as_share);
/* Half the 95% confidence interval of the difference of two means; NaN if unknown. */
double figures_margin(const struct figure *a, const struct figure *b);
