#pragma once

#include <time.h>

#include "analysis/support/base.h"

static inline uint64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

/* How far a time namespace has put our CLOCK_MONOTONIC ahead of the host's. */
extern int64_t monotonic_offset_ns;
/* False in a time namespace whose offset cannot be read. */
bool monotonic_is_known(void);

/*
 * The clock of every time in a capture: the host's CLOCK_MONOTONIC, which the probes read. A
 * deadline for the kernel must come from clock_ns() instead.
 */
static inline uint64_t monotonic_ns(void)
{
	return clock_ns(CLOCK_MONOTONIC) - monotonic_offset_ns;
}
