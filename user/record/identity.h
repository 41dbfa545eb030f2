/* Who a job is: its title and its variables, which it may set at any time. */
#pragma once

#include "user/process/maps.h"
#include "user/record/journal.h"

struct identity {
	uint64_t environ_at; /* see environment.h */
	struct map stored; /* the hash of each property's value, by that of its name */
	uint64_t read_ns, interval_ns;
	int rank; /* once it has been read; -1: unknown */
};

/* Whether it is time for another look. The looks get rarer as the job gets older. */
bool identity_is_due(const struct identity *identity);
/* Stores whatever has changed as the job's properties, or with no journal reads only the rank. */
void identity_read(struct identity *identity, pid_t pid, struct journal *journal);
void identity_free(struct identity *identity);
