/* What a job's queues alone say about it. No probe is needed. */
#pragma once

#include "analysis/verdict/progress_state.h"

/*
 * An empty queue that stands still this long is a long gap. Without probes, a server between
 * requests and a trainer that waits for its loader look the same.
 */
#define LONG_GAP_NS (100 * NS_PER_MS)

struct pulse {
	/* Samples by what they found. Gaps before the first work and after the last are in none. */
	size_t busy, in_short_gaps, in_long_gaps;
	uint64_t longest_gap_ns;
	double entries_per_s; /* how fast the tails moved; NAN if too fast to count */
	/* These take in all samples, however old. */
	enum device_work work; /* at the last */
	uint64_t sampled_ns; /* the last sample; 0 if there is none */
	uint64_t worked_ns; /* the last that found work pending, or newly sent or done */
	uint64_t flowed_ns; /* the last that found nothing pending, or a head that had moved */
};

int pulse_take(const struct job *job, uint64_t since_ns, struct pulse *out);

struct share {
	double estimate, low, high;
};

/* With a 99% confidence interval. All three are NAN where there are no samples. */
struct share share_of(size_t hits, size_t samples);
