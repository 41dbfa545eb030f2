#include "analysis/starvation/odds.h"

#include <math.h>

/* Of a share that could be anything from 0 to 1. */
#define BLIND_SPREAD 0.29
/* A bin is shunned if it has under one part in this many of the samples that its time is due. */
#define SHUNNED_PARTS 8

static double bin_width(unsigned bin)
{
	return (double)(age_bin_start(bin + 1) - age_bin_start(bin));
}

void age_histogram_totals(const struct age_histogram *histogram, double ns[AGE_BINS])
{
	double crossing = 0;

	for (unsigned bin = AGE_BINS; bin--;) {
		ns[bin] = MAX(0, histogram->within[bin] + crossing * bin_width(bin));
		crossing += histogram->ending[bin];
	}
}

/* A bin without samples to trust takes after its nearest neighbours. */
static double borrowed_odds(const struct odds *odds, const bool *learnt, unsigned bin)
{
	unsigned below = bin, above = bin;

	while (below && !learnt[below])
		below--;
	while (above < AGE_BINS - 1 && !learnt[above])
		above++;
	if (learnt[below] && learnt[above])
		return (odds->idle[below] + odds->idle[above]) / 2;
	return learnt[below] ? odds->idle[below] : learnt[above] ? odds->idle[above] : 0;
}

/*
 * The samples in a bin estimate all its idle time without bias. What evidence has not placed
 * already must lie in the open time.
 */
void odds_learn(const struct odds_data *data, struct odds *odds)
{
	double all[AGE_BINS], known_idle[AGE_BINS], open[AGE_BINS], time_ns = 0, samples = 0;
	bool learnt[AGE_BINS] = { 0 };

	age_histogram_totals(&data->all, all);
	age_histogram_totals(&data->known_idle, known_idle);
	age_histogram_totals(&data->open, open);
	for (unsigned bin = 0; bin < AGE_BINS; bin++) {
		time_ns += all[bin];
		samples += data->samples[bin];
	}
	for (unsigned bin = 0; bin < AGE_BINS; bin++) {
		double count = data->samples[bin], hits = data->idle_samples[bin], share, variance;
		bool shunned;

		odds->samples[bin] = data->samples[bin];
		odds->spread[bin] = BLIND_SPREAD;
		/* A sampler on the job's CPU never runs just after a send; these are misdated. */
		shunned = count * SHUNNED_PARTS * time_ns < samples * all[bin];
		learnt[bin] = count > 0 && open[bin] >= 1 && !shunned;
		if (!learnt[bin])
			continue;
		odds->idle[bin] = (all[bin] * hits / count - known_idle[bin]) / open[bin];
		odds->idle[bin] = MAX(0, MIN(1, odds->idle[bin]));
		/* Samples are evenly spread, so those in long proven stretches add no noise. */
		share = (hits + 1) / (count + 2);
		variance = all[bin] / count * MIN(all[bin] * share * (1 - share), open[bin] / 4);
		odds->spread[bin] = MIN(BLIND_SPREAD, sqrt(variance) / open[bin]);
	}
	for (unsigned bin = 0; bin < AGE_BINS; bin++) {
		if (!learnt[bin])
			odds->idle[bin] = borrowed_odds(odds, learnt, bin);
	}
	odds_integrate(odds);
}

void odds_integrate(struct odds *odds)
{
	odds->idle_before[0] = 0;
	for (unsigned bin = 1; bin < AGE_BINS; bin++)
		odds->idle_before[bin] =
			odds->idle_before[bin - 1] + odds->idle[bin - 1] * bin_width(bin - 1);
}

size_t odds_sample_count(const struct odds *odds)
{
	size_t count = 0;

	for (unsigned bin = 0; bin < AGE_BINS; bin++)
		count += odds->samples[bin];
	return count;
}
