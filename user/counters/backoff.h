/* Spaces out a call that keeps failing: the vendor's libraries write a log line for each failure.
 */
#pragma once

#include "hal/live/clock.h"

/* So many failures in a row may be chance, and cost no sample after them. */
#define BACKOFF_FREE_FAILURES 3
#define BACKOFF_FIRST_NS (250 * NS_PER_MS)
#define BACKOFF_LONGEST_NS (60 * NS_PER_S)

/* A zeroed one has not failed. */
struct backoff {
	unsigned failures;
	uint64_t wait_ns, until_ns;
};

static inline bool backoff_is_due(const struct backoff *backoff)
{
	return backoff->until_ns <= monotonic_ns();
}

static inline void backoff_update(struct backoff *backoff, bool has_failed)
{
	if (!has_failed) {
		*backoff = (struct backoff){ 0 };
	} else if (++backoff->failures >= BACKOFF_FREE_FAILURES) {
		backoff->wait_ns =
			MIN(MAX(2 * backoff->wait_ns, BACKOFF_FIRST_NS), BACKOFF_LONGEST_NS);
		backoff->until_ns = monotonic_ns() + backoff->wait_ns;
	}
}
