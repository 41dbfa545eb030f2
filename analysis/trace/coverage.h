/* Which sources observed a job, and when. What a source did not observe is unknown, not absent. */
#pragma once

#include "analysis/trace/trace.h"

/* Appends the time in which any of `sources` was off, and merges the list. Losses are apart. */
int coverage_gaps(const struct job *job, unsigned sources, interval_list *out);

/* A stretch of `range` in which one of them was off, or NULL. */
static inline const struct coverage_gap *coverage_gap_in(const struct job *job, unsigned sources,
							 struct interval range)
{
	for (; sources; sources &= sources - 1) {
		const coverage_gap_list *gaps = &job->coverage_gaps[__builtin_ctz(sources)];
		size_t next = VEC_COUNT_UNTIL(*gaps, end_ns, range.start_ns);

		if (next < gaps->count && gaps->items[next].start_ns < range.end_ns)
			return &gaps->items[next];
	}
	return NULL;
}

/* Whether one of them was off for its cost, as between bursts. */
bool coverage_is_rationed(const struct job *job, unsigned sources, struct interval range);
/* The source that sees a library call. */
enum event_source source_of_call(uint32_t id);

/* For trace_sink(). */
int coverage_change(struct job *job, unsigned sources, enum coverage_reason reason,
		    uint64_t since_ns);
int coverage_take_options(struct job *job);
int coverage_take_property(struct job *job, const struct event *event);
