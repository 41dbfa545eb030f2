#include "analysis/starvation/bounds.h"

#include <math.h>

#include "analysis/starvation/device_evidence.h"

/* What no number of samples removes: a read takes about as long as a short task. */
#define SYSTEMATIC_ERROR 0.015

void starved_sum_add(struct starved_sum *sum, const struct evidence *evidence, uint64_t sent_ns,
		     struct interval stretch, double starved_ns)
{
	double length_ns = (double)(stretch.end_ns - stretch.start_ns);

	sum->length_ns += length_ns;
	sum->estimate_ns += starved_ns;
	if (evidence &&
	    (evidence->kind == EVIDENCE_PROOF || evidence->kind == EVIDENCE_FORWARDER)) {
		sum->proven_ns += starved_ns;
		return;
	}
	sum->unproven_ns += length_ns;
	if (!evidence) {
		age_histogram_add(&sum->open, stretch.start_ns - sent_ns, stretch.end_ns - sent_ns,
				  1);
	} else if (evidence->kind == EVIDENCE_SAMPLED) {
		sum->coarse_low_ns += length_ns * evidence->below / UINT8_MAX;
		sum->coarse_high_ns += length_ns * evidence->above / UINT8_MAX;
		sum->sampled_variance +=
			length_ns * (double)(evidence->end_ns - evidence->start_ns) / 4;
	} else {
		sum->coarse_low_ns += starved_ns;
		sum->coarse_high_ns += length_ns - starved_ns;
	}
}

void starved_sum_add_range(struct starved_sum *sum, const struct job *job,
			   const struct starvation *starvation, struct interval range)
{
	const evidence_list *layer = &starvation->evidence;
	size_t sent = VEC_COUNT_UNTIL(job->submissions, time_ns, range.start_ns);
	size_t next = VEC_COUNT_UNTIL(*layer, end_ns, range.start_ns);

	for (struct interval part = { .end_ns = range.start_ns }; part.end_ns < range.end_ns;) {
		const struct evidence *ahead = next < layer->count ? &layer->items[next] : NULL;
		const struct evidence *evidence =
			ahead && ahead->start_ns <= part.end_ns ? ahead : NULL;
		uint64_t sent_ns = sent ? job->submissions.items[sent - 1].time_ns : range.start_ns;
		uint64_t next_send_ns = sent < job->submissions.count
						? job->submissions.items[sent].time_ns
						: UINT64_MAX;

		part = (struct interval){ part.end_ns, MIN(range.end_ns, next_send_ns) };
		if (ahead)
			part.end_ns = MIN(part.end_ns, evidence ? ahead->end_ns : ahead->start_ns);
		starved_sum_add(sum, evidence, sent_ns, part,
				starved_within(starvation, evidence, sent_ns, part));
		sent += next_send_ns <= part.end_ns;
		next += ahead && ahead->end_ns <= part.end_ns;
	}
}

static double variance_of(const struct starved_sum *sum, const struct starvation *starvation)
{
	const struct odds *odds = &starvation->odds;
	double open[AGE_BINS], variance = sum->sampled_variance;

	age_histogram_totals(&sum->open, open);
	for (unsigned bin = 0; bin < AGE_BINS; bin++) {
		variance += pow(open[bin] * odds->spread[bin], 2);
		/* These steps may differ by chance from those that taught the odds. */
		if (starvation->odds_borrowed)
			variance += open[bin] * (double)MIN(age_bin_start(bin + 1), NS_PER_MS) *
				    odds->idle[bin] * (1 - odds->idle[bin]);
	}
	return variance;
}

void starved_total_add(struct starved_total *total, const struct starved_sum *sum,
		       const struct starvation *starvation)
{
	double low_ns = sum->proven_ns, high_ns = sum->proven_ns + sum->unproven_ns;

	if (starvation->basis == BASIS_COUNTERS)
		counted_bounds(sum, starvation, &low_ns, &high_ns);
	total->length_ns += sum->length_ns;
	total->estimate_ns += sum->estimate_ns;
	total->least_ns += low_ns;
	total->most_ns += high_ns;
	if (starvation->basis <= BASIS_COUNTERS) {
		total->below_ns += sum->estimate_ns - low_ns;
		total->above_ns += high_ns - sum->estimate_ns;
		return;
	}
	total->below_ns += sum->coarse_low_ns + SYSTEMATIC_ERROR * sum->unproven_ns;
	total->above_ns += sum->coarse_high_ns + SYSTEMATIC_ERROR * sum->unproven_ns;
	total->variance += variance_of(sum, starvation);
}

struct starved_share starved_total_share(const struct starved_total *total)
{
	double length_ns = MAX(total->length_ns, 1),
	       margin_ns = CONFIDENCE_SIGMAS * sqrt(total->variance);
	double low_ns = MAX(total->least_ns, total->estimate_ns - total->below_ns - margin_ns);
	double high_ns = MIN(total->most_ns, total->estimate_ns + total->above_ns + margin_ns);
	double fraction = MIN(1, total->estimate_ns / length_ns);

	return (struct starved_share){ fraction, MIN(low_ns / length_ns, fraction),
				       MIN(1, MAX(high_ns / length_ns, fraction)) };
}
