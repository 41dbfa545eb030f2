/*
 * Most gaps between submissions are shorter than a sample, so no evidence covers them. For that
 * time we learn the odds that the device is idle from the age of the last submission. Age
 * predicts well, and it corrects samples that came late because the job held the CPU.
 */
#pragma once

#include "analysis/support/base.h"

/* Bin 0 is below 8 us, each later one is twice as wide, and the last has no end. */
#define AGE_BINS 16
#define FIRST_AGE_BIT 13
/* Of a 99% confidence interval. */
#define CONFIDENCE_SIGMAS 2.58

static inline unsigned age_bin(uint64_t age_ns)
{
	uint64_t scaled = age_ns >> FIRST_AGE_BIT;

	return scaled ? MIN(64 - __builtin_clzll(scaled), AGE_BINS - 1) : 0;
}

static inline uint64_t age_bin_start(unsigned bin)
{
	return bin ? 1ULL << (FIRST_AGE_BIT + bin - 1) : 0;
}

/* Time by age. Adding a stretch costs the same however many bins it crosses. */
struct age_histogram {
	double within[AGE_BINS], ending[AGE_BINS];
};

static inline void age_histogram_add(struct age_histogram *histogram, uint64_t from_age_ns,
				     uint64_t to_age_ns, double weight)
{
	unsigned from = age_bin(from_age_ns), to = age_bin(to_age_ns);

	if (from == to) {
		histogram->within[to] += weight * (double)(to_age_ns - from_age_ns);
		return;
	}
	histogram->within[to] += weight * (double)(to_age_ns - age_bin_start(to));
	histogram->ending[to] += weight;
	histogram->within[from] -= weight * (double)(from_age_ns - age_bin_start(from));
	histogram->ending[from] -= weight;
}

void age_histogram_totals(const struct age_histogram *histogram, double ns[AGE_BINS]);

struct odds {
	double idle[AGE_BINS]; /* of time without evidence */
	double spread[AGE_BINS]; /* the standard error of that */
	uint32_t samples[AGE_BINS];
	double idle_before[AGE_BINS]; /* expected idle ns up to each bin's start */
};

struct sample_count {
	uint32_t count, idle;
};

struct odds_data {
	struct age_histogram all, known_idle, open;
	struct sample_count samples[AGE_BINS];
	struct sample_count
		fair_samples[AGE_BINS]; /* of those, the ones that did not stop the job */
};

void odds_learn(const struct odds_data *data, struct odds *odds);
/* After `idle` was set by other means. */
void odds_integrate(struct odds *odds);
size_t odds_sample_count(const struct odds *odds);

/* The expected idle time between a submission and this age. */
static inline double odds_idle_until(const struct odds *odds, uint64_t age_ns)
{
	unsigned bin = age_bin(age_ns);

	return odds->idle_before[bin] + odds->idle[bin] * (double)(age_ns - age_bin_start(bin));
}
