/* Starved time, added up by whom or what it is blamed on. A zeroed table is empty. */
#pragma once

#include "analysis/causes/path.h"

/* Starved time that one culprit accounts for. */
struct blame {
	struct slice slice; /* its cause and subject; the rest is from its longest occurrence */
	uint32_t thread; /* who was held up */
	double ns, longest_ns;
};

struct blame_table {
	VEC(struct blame) blames;
	struct map index;
	uint64_t recent_key;
	size_t recent;
};

int blame_add(struct blame_table *table, uint64_t key, const struct path_step *step, double ns);
/* Puts the largest first. Nothing more may be added then. */
void blame_sort(struct blame_table *table);
/* The largest of a cause, preferring one with a culprit; NULL if there is none. */
const struct blame *blame_top(const struct blame_table *table, enum cause cause);
void blame_table_free(struct blame_table *table);
