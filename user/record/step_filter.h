/*
 * Applies a schedule to a live stream. Events wait in memory until their step is known, so the
 * steps that were seen while the period was being learnt count too.
 */
#pragma once

#include "analysis/capture/sink.h"
#include "analysis/steps/schedule.h"
#include "user/record/journal.h"

struct step_filter_options {
	struct schedule schedule;
	const char *step_op;
	int64_t first_step; /* the number of the first whole step */
	uint64_t step_timeout_ns; /* a job with no steps by then is kept whole */
	bool has_awaited_cycles; /* each is used as soon as it is stored */
};

struct step_filter;

/*
 * `options` must outlive the filter. The other jobs do not wait for one that has been silent for
 * `idle_timeout_ns`, unless that is 0.
 */
struct step_filter *step_filter_new(const struct step_filter_options *options,
				    uint64_t idle_timeout_ns, struct event_sink out);
void step_filter_free(struct step_filter *filter); /* accepts NULL */
struct event_sink step_filter_sink(struct step_filter *filter);

/* `journal` is the one that feeds it. `settled_ns` is as in struct recorder_status. */
int step_filter_poll(struct step_filter *filter, struct journal *journal, uint64_t settled_ns);
/* Marks the jobs that were given up as silent, and still are. Call it before the stream ends. */
void step_filter_mark_silent(const struct step_filter *filter, struct journal *journal);
/* Passes on the rest. A job of which no step was kept keeps whatever is still held. */
int step_filter_finish(struct step_filter *filter, struct journal *journal);

struct step_filter_status {
	bool is_done; /* every job that does any work has had its last step */
	bool needs_full_depth; /* a step to keep is under way, or near */
	uint64_t steps, kept; /* of the job that is furthest behind */
	/* Cycles that every such job has ended and whose events have been passed on. */
	uint64_t cycles;
	const char *doubt; /* why that job has no steps yet, or NULL */
};

struct step_filter_status step_filter_status(const struct step_filter *filter);
/* The numbers of the kept steps of a cycle, which counts from 0. */
void step_filter_cycle_steps(const struct step_filter_options *options, uint64_t cycle,
			     int64_t *first, int64_t *last);
