/*
 * Relates the clocks of two ranks by their beats. An offset turns a time of the first into one of
 * the second.
 */
#pragma once

#include "analysis/ranks/progress.h"

/* How gaps between the first's beats recur in the second's, where both were seen. */
struct fit {
	int64_t offset_ns;
	unsigned matches, misses;
	double match_weight, miss_weight; /* a long gap counts for more, since it is rare */
};

struct fit clocks_try(const struct progress *first, const struct progress *second,
		      int64_t offset_ns);
/* `hint_ns` is what the wall clocks say. It only chooses among offsets that fit equally well. */
struct fit clocks_search(const struct progress *first, const struct progress *second,
			 int64_t hint_ns);
/* It is good enough to compare single steps by. */
bool fit_holds(const struct fit *fit);
/* It shows that the two do not end their collectives together. */
bool fit_fails(const struct fit *fit);
/* At this time of the first's, the two are not between the same two beats. */
bool clocks_disagree(const struct progress *first, const struct progress *second, int64_t offset_ns,
		     uint64_t time_ns);

static inline uint64_t time_shifted(uint64_t time_ns, int64_t offset_ns)
{
	return offset_ns < 0 && time_ns < -(uint64_t)offset_ns ? 0 : time_ns + (uint64_t)offset_ns;
}

static inline struct interval interval_shifted(struct interval range, int64_t offset_ns)
{
	return (struct interval){ time_shifted(range.start_ns, offset_ns),
				  time_shifted(range.end_ns, offset_ns) };
}
