/*
 * Adds up all whole steps that a schedule watched, kept or not, so that a report can say how
 * typical the kept ones are. A zeroed one is empty.
 */
#pragma once

#include "analysis/trace/trace.h"
#include "user/record/journal.h"

struct seen_steps {
	VEC(struct kept_step) recent; /* those that the trace still holds */
	size_t waiting; /* the last of them are yet to be measured */
	uint64_t last_end_ns;
	uint64_t count, active_ns, starved_ns;
	uint64_t rests_until_ns;
	bool is_partial; /* a step was too long to hold, and the rest alone would mislead */
};

int seen_steps_add(struct seen_steps *seen, struct kept_step step);
/* Whether to measure now. Each time costs an analysis of the whole trace, so it is done rarely. */
bool seen_steps_are_due(const struct seen_steps *seen, uint64_t now_ns, bool is_awaited);
/* Measures the waiting steps, and stores the totals as the job's properties. */
int seen_steps_store(struct seen_steps *seen, struct job *job, struct journal *journal);
/*
 * The trace must hold all from then on; UINT64_MAX if it need hold nothing. `working_since_ns` is
 * 0 for a job of which no further step is to come.
 */
uint64_t seen_steps_need_from(const struct seen_steps *seen, const struct job *job,
			      uint64_t working_since_ns);
/* Passes on what the samples of all held steps teach, as one step has too few of its own. */
int seen_steps_lend(const struct job *job, struct event_sink out);
void seen_steps_free(struct seen_steps *seen);
