/*
 * Keeps jobs within --max-overhead. One that would be over it is probed in full only in bursts, as
 * its budget allows. All such jobs have theirs together, so that ranks can be compared, and so that
 * the system call tracepoints, which are the whole host's, can be off in between.
 */
#pragma once

#include "analysis/support/intervals.h"

/* Of one job. A zeroed one is new. */
struct budget {
	bool is_over; /* at the full depth, lately */
	bool is_rationed, is_light;
	double credit_ns; /* of its time, that bursts may yet take */
};

struct bursts {
	bool is_on, is_held;
	bool is_unpaid; /* it is on only because the jobs launch nothing */
	uint64_t changed_ns;
	struct interval
		no_syscalls; /* the last such stretch; it ends at UINT64_MAX while it lasts */
};

struct recorder;

void bursts_update(struct recorder *recorder);
bool bursts_lack_syscalls(const struct recorder *recorder, uint64_t time_ns);
