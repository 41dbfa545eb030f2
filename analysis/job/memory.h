/* What a job's tensors take, what makes up their peak, and what is never given back. */
#pragma once

#include "analysis/verdict/findings.h"

enum owner_kind {
	OWNER_LINE,
	OWNER_OPERATOR,
	OWNER_MODULE,
	OWNER_KINDS
};

struct memory_owner {
	const struct allocation *example;
	uint64_t bytes, tensors;
};

typedef VEC(struct memory_owner) owner_list;

/* The allocator gave its cached blocks back to the driver. */
struct emptied_cache {
	struct interval extent; /* between two polls */
	uint64_t bytes, driver_ns; /* in frees and allocations, then and just after */
	bool ran_out; /* else the job called empty_cache() */
};

/* Figures are GAUGE_UNKNOWN where they are not known. Lists are sorted, the largest first. */
struct tensor_memory {
	const struct gauge *last; /* NULL: nothing is known */
	VEC(struct emptied_cache) emptied;
	/* From the deep steps. */
	unsigned steps;
	uint64_t peak, older; /* of that peak, what was allocated before them */
	owner_list owners[OWNER_KINDS]; /* of the rest */
	double growth; /* bytes a step; NAN if the steps were too few */
	owner_list leaks; /* by line, for one step */
};

/* Returns 0 or -ENOMEM; free `out` in either case. */
int tensor_memory_find(const struct findings *findings, struct tensor_memory *out);
void tensor_memory_free(struct tensor_memory *memory);
