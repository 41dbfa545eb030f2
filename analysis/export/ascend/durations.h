/* Statistics of durations by name, for the vendor's *_statistic.csv files. */
#pragma once

#include "analysis/export/scene/labels.h"

struct durations {
	const char *kind; /* a constant */
	uint32_t name; /* a label */
	uint64_t count, total_ns, least_ns, most_ns;
	double squares; /* the sum of squared distances from the mean */
};

/* A zeroed one is empty. */
struct duration_table {
	VEC(struct durations) rows;
	struct map index;
	int err; /* sticks */
};

void durations_add(struct duration_table *table, const char *kind, uint32_t name, uint64_t ns);
/* Longest total first. Nothing may be added afterwards. */
void durations_sort(struct duration_table *table);
void durations_free(struct duration_table *table);
