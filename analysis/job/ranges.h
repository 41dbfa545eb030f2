/* The figures of each mstx or record_function range. One counts where its end is covered. */
#pragma once

#include "analysis/support/statistics.h"
#include "analysis/trace/trace.h"

struct range_total {
	char *name;
	uint32_t domain;
	number_list lengths;
	double median_ns, p99_ns, total_ns, starved_ns;
	struct interval slowest;
};

/* A zeroed one is new. */
struct ranges {
	VEC(struct range_total) totals; /* by time, at the end */
	/* While time is being added: the starved time so far, and what it was at each open start.
	 */
	double starved_ns;
	struct map starved_at, by_name;
	size_t next_mark;
};

/* Around the moments of each part of the time, which come in order. */
void ranges_begin(struct ranges *ranges, const struct job *job, uint64_t start_ns);
int ranges_add(struct ranges *ranges, const struct job *job, struct interval moment,
	       double starved_ns);
void ranges_finish(struct ranges *ranges);
void ranges_free(struct ranges *ranges);

const struct range_total *ranges_find(const struct ranges *ranges, const char *name);
