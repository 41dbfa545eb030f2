#include "analysis/starvation/odds.h"

#include <math.h>

/* Of a share that could be anything from 0 to 1. */
#define BLIND_SPREAD 0.29
/* Of the samples that a bin's time is due: with fewer it is shunned, and its fair ones need this.
 */
#define SHUNNED_SHARE 0.6
#define LEAST_FAIR_SHARE 0.125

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
 * A sampler that shares the job's CPU never looks just after a send, and the queue drains while it
 * looks. All that is known of those ages is that the device is no more idle than later, unless a
 * few fair samples found the task still on its way. The bins' errors go the same way, so their
 * spreads are made to add up to that whole range.
 */
static void bound_youngest(const struct odds_data *data, struct odds *odds, unsigned first_learnt)
{
	double later = odds->idle[first_learnt];
	double most = MIN(1, later + CONFIDENCE_SIGMAS * odds->spread[first_learnt]);

	for (unsigned bin = 0; bin < first_learnt; bin++) {
		struct sample_count fair = data->fair_samples[bin];
		double highest = MAX(most, fair.idle / (fair.count + 1.0));

		odds->idle[bin] =
			later * ((double)age_bin_start(bin) + bin_width(bin) / 2) /
			((double)age_bin_start(first_learnt) + bin_width(first_learnt) / 2);
		odds->spread[bin] = MAX(odds->idle[bin], highest - odds->idle[bin]) *
				    sqrt(first_learnt) / CONFIDENCE_SIGMAS;
	}
}

/*
 * The samples in a bin estimate all its idle time without bias. What evidence has not placed
 * already must lie in the open time.
 */
void odds_learn(const struct odds_data *data, struct odds *odds)
{
	double all[AGE_BINS], known_idle[AGE_BINS], open[AGE_BINS], time_ns = 0, samples = 0;
	bool learnt[AGE_BINS] = { 0 };
	unsigned first_learnt = 0;

	age_histogram_totals(&data->all, all);
	age_histogram_totals(&data->known_idle, known_idle);
	age_histogram_totals(&data->open, open);
	for (unsigned bin = 0; bin < AGE_BINS; bin++) {
		time_ns += all[bin];
		samples += data->samples[bin].count;
	}
	for (unsigned bin = 0; bin < AGE_BINS; bin++) {
		double due = samples * all[bin] / MAX(time_ns, 1), share, variance;
		/* Reads that stop the job reach only the far end of a shunned bin. */
		bool is_shunned = data->samples[bin].count < SHUNNED_SHARE * due - sqrt(due);
		struct sample_count used =
			is_shunned ? data->fair_samples[bin] : data->samples[bin];
		double count = used.count, hits = used.idle;

		odds->samples[bin] = data->samples[bin].count;
		odds->spread[bin] = BLIND_SPREAD;
		learnt[bin] = count > 0 && open[bin] >= 1 && count >= LEAST_FAIR_SHARE * due;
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
	while (first_learnt < AGE_BINS && !learnt[first_learnt])
		first_learnt++;
	if (first_learnt < AGE_BINS)
		bound_youngest(data, odds, first_learnt);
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
