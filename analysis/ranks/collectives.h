/* A job's collectives by kind and group, and the groups that the ranks of a session form. */
#pragma once

#include "analysis/trace/trace.h"

struct collective_total {
	uint32_t call;
	uint64_t communicator;
	const char *group; /* NULL: unknown */
	uint8_t element_type; /* 0 if it is unknown or varies */
	uint64_t count;
	double bytes; /* NAN: unknown */
	/* Sampled while the task at each head was known; see collective_wait_ns(). */
	double head_ns, exposed_ns;
};

/* A zeroed one is new. */
struct collectives {
	VEC(struct collective_total) totals;
	double known_ns; /* the time of those samples */
	double scale, cell_ns; /* to all of the time; and that between two samples */
};

/* NULL: out of memory, or too many. */
struct collective_total *collectives_total(struct collectives *collectives, const struct job *job,
					   const struct span *call);
void collective_count(struct collective_total *total, const struct span *call);
double collective_call_bytes(const struct span *call);

/* Estimates, NAN without samples: how long the device was at them, and with nothing else to do. */
double collective_elapsed_ns(const struct collectives *collectives,
			     const struct collective_total *total);
double collective_wait_ns(const struct collectives *collectives,
			  const struct collective_total *total);
/* In bytes a second. The time includes the wait for peers, so the links are at least this fast. */
double collective_least_bandwidth(const struct collectives *collectives,
				  const struct collective_total *total);
/* Whether the job has called any in the group. */
bool collectives_use(const struct collectives *collectives, const char *group);

struct rank;
struct ranks;

struct group_member {
	const struct rank *rank;
	double wait_ns; /* NAN: unknown */
};

/* A communicator that has a name. */
struct named_group {
	const char *name;
	VEC(struct group_member) members;
	uint64_t calls; /* of its first member */
	double bytes;
	double least_bandwidth; /* from the rank that came last */
	bool is_point_to_point;
};

typedef VEC(struct named_group) named_groups;

int named_groups_form(struct ranks *ranks);
void named_groups_free(named_groups *groups);
/* "tensor", "data" or "pipeline", by the usual layout of ranks; or NULL. */
const char *named_group_role(const struct named_group *group);
