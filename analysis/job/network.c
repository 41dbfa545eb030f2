#include "analysis/job/network.h"

#include <math.h>

#include "analysis/support/statistics.h"

#define FEWEST_EVENTS 10
#define BURST_FACTOR 4

static double count_of(const struct findings *findings, const char *name, struct interval range)
{
	double count = NAN;

	VEC_FOR(device, findings->counters.devices) {
		double mean = series_mean(device_series(device, name), range);

		if (!isnan(mean))
			count = fmax(count, 0) +
				mean * (double)(range.end_ns - range.start_ns) / NS_PER_S;
	}
	return count;
}

struct network_trouble network_trouble_in(const struct findings *findings, struct interval range)
{
	return (struct network_trouble){
		count_of(findings, COUNTER_ROCE_RETRIES, range),
		count_of(findings, COUNTER_PAUSES_SENT, range) +
			count_of(findings, COUNTER_PAUSES_RECEIVED, range),
		count_of(findings, COUNTER_ROCE_TX_ERRORS, range) +
			count_of(findings, COUNTER_ROCE_RX_ERRORS, range),
	};
}

static struct network_trouble trouble_of(const struct findings *findings, const struct step *step)
{
	return network_trouble_in(findings, (struct interval){ step->start_ns, step->end_ns });
}

static double excess(double count, double usual)
{
	return count >= FEWEST_EVENTS + BURST_FACTOR * usual ? count - usual : 0;
}

static double severity(struct network_trouble trouble, struct network_trouble usual)
{
	return excess(trouble.retries, usual.retries) +
	       excess(trouble.pause_frames, usual.pause_frames) +
	       excess(trouble.errors, usual.errors);
}

static int find_usual(const struct findings *findings, struct network *out)
{
	double *medians[] = { &out->usual.retries, &out->usual.pause_frames, &out->usual.errors,
			      &out->usual_wait_ns };
	number_list numbers = { 0 };

	if (VEC_RESERVE(numbers, findings->steps.count))
		return -ENOMEM;
	for (size_t i = 0; i < ARRAY_SIZE(medians); i++) {
		numbers.count = 0;
		SPOOL_FOR(step, findings->steps) {
			struct network_trouble trouble = trouble_of(findings, step);
			double values[] = { trouble.retries, trouble.pause_frames, trouble.errors,
					    (double)step->communication_ns };

			numbers.items[numbers.count++] = fmax(values[i], 0);
		}
		*medians[i] = quantile(&numbers, 0.5);
	}
	VEC_FREE(numbers);
	return 0;
}

static void rank_burst(struct network *network, struct network_burst burst)
{
	for (struct network_burst *held = network->bursts; held < network->bursts + MOST_BURSTS;
	     held++) {
		struct network_burst other = *held;

		if (severity(burst.trouble, network->usual) >
		    severity(held->trouble, network->usual)) {
			*held = burst;
			burst = other;
		}
	}
}

int network_find(const struct findings *findings, struct network *out)
{
	*out = (struct network){ .total = { NAN, NAN, NAN } };
	VEC_FOR(range, findings->covered) {
		struct network_trouble trouble = network_trouble_in(findings, *range);

		if (!isnan(trouble.retries))
			out->total = (struct network_trouble){
				fmax(out->total.retries, 0) + trouble.retries,
				fmax(out->total.pause_frames, 0) + trouble.pause_frames,
				fmax(out->total.errors, 0) + trouble.errors
			};
	}
	if (isnan(out->total.retries) || findings->step_source == STEPS_NONE)
		return 0;
	if (find_usual(findings, out))
		return -ENOMEM;
	SPOOL_FOR(step, findings->steps)
		rank_burst(out, (struct network_burst){ step, trouble_of(findings, step) });
	/* A poll that straddles two steps gives the other one a part. */
	for (size_t i = 1; i < MOST_BURSTS; i++) {
		if (2 * severity(out->bursts[i].trouble, out->usual) <
		    severity(out->bursts[0].trouble, out->usual))
			out->bursts[i].step = NULL;
	}
	return 0;
}

struct sentence word_trouble(struct network_trouble trouble)
{
	const double counts[] = { trouble.retries, trouble.pause_frames, trouble.errors };
	static const char *const names[] = { "RoCE retries", "pause frames", "RoCE errors" };
	struct sentence sentence = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (counts[i] >= FEWEST_EVENTS)
			say(&sentence, "%s%.0f %s", sentence.length ? " and " : "", counts[i],
			    names[i]);
	}
	return sentence;
}
