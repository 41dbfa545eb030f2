#include "analysis/verdict/light_figures.h"

#include <math.h>

#include "analysis/support/statistics.h"
#include "analysis/trace/coverage.h"

/* The estimate of the probes' cost may be off by this share of itself. */
#define OWN_COST_ERROR 0.5
#define FEWEST_COMPARED_STEPS 4
/* A burst's work is compared with that next to it, as the machine's speed drifts. */
#define MOST_COMPARED_STEPS 64

void findings_learn_refill(struct findings *findings, const struct slice *slice, double starved_ns)
{
	struct refills *refills = &findings->refills;

	if ((slice->cause != CAUSE_SYNC && slice->cause != CAUSE_HOST_CODE) ||
	    (slice->cause == CAUSE_HOST_CODE && slice->flags & SLICE_OWN_WORK) ||
	    coverage_gap_in(findings->job, SOURCE_SYNCS,
			    (struct interval){ slice->start_ns, slice->end_ns }))
		return;
	*(slice->cause == CAUSE_SYNC ? &refills->sync_ns : &refills->launching_ns) += starved_ns;
	if (slice->cause == CAUSE_SYNC)
		refills->sync = *slice;
}

/* The upper bound stays, so the bounds hold the job both with the probes and without. */
void findings_take_out_own_cost(struct findings *findings)
{
	double own = findings->own_ns / (double)MAX(findings->active_ns, 1);
	double most = MIN(own * (1 + OWN_COST_ERROR), findings->starved_low);

	if (own <= 0 || own >= 1)
		return;
	findings->starved_fraction = MAX(findings->starved_fraction - own, 0) / (1 - own);
	findings->starved_low = MIN(most < 1 ? (findings->starved_low - most) / (1 - most) : 0,
				    findings->starved_fraction);
}

bool findings_are_light(const struct findings *findings)
{
	VEC_FOR(range, findings->covered) {
		if (coverage_is_rationed(findings->job, SOURCE_SENDS, *range))
			return true;
	}
	return false;
}

static void scale_operators(struct findings *findings, bool is_light)
{
	uint64_t seen = 0;
	double factor;

	VEC_FOR(total, findings->operators)
		seen += total->seen = total->count;
	factor = is_light && seen ? (double)findings->submissions / (double)seen : 1;
	VEC_FOR(total, findings->operators) {
		total->count = llround((double)total->count * factor);
		total->host_ns = llround((double)total->host_ns * factor);
		total->starved_ns *= factor;
	}
}

static void count_light_steps(struct findings *findings)
{
	const struct job *job = findings->job;
	uint64_t kernels = 0;

	VEC_FOR(queue, job->queues)
		kernels += queue->kernels;
	SPOOL_FOR(step, findings->steps) {
		if (step->followed.submissions) {
			step->submissions = step->followed.submissions;
			step->launches = step->followed.launches;
			step->copies = MAX(step->copies, step->followed.copies);
		} else if (step->is_light && job->sent) {
			step->launches = llround((double)step->submissions * (double)kernels /
						 (double)job->sent);
		}
	}
}

/* Pending time whose tasks are not known is taken to be like that whose tasks are. */
static void scale_communication(struct findings *findings)
{
	const struct queue_facts *queues = &findings->queues;
	double busy_ns = (double)findings->active_ns * (1 - findings->starved_fraction);
	double scaled_ns = (double)findings->communication_ns *
			   (double)(queues->known_head_ns + queues->unknown_head_ns) /
			   (double)MAX(queues->known_head_ns, 1);

	findings->communication_ns =
		MAX(findings->communication_ns, (uint64_t)MIN(scaled_ns, busy_ns));
}

/* Adds the lengths of up to `most` steps of one depth, from `from` on in `direction`. */
static int add_lengths(const struct findings *findings, size_t from, int direction, bool is_light,
		       size_t most, number_list *lengths)
{
	for (size_t i = from;
	     most-- && i < findings->steps.count && findings->steps.items[i].is_light == is_light;
	     i += direction) {
		if (VEC_PUSH(*lengths, (double)step_active_ns(&findings->steps.items[i])))
			return -ENOMEM;
	}
	return 0;
}

/* By how much the steps from `first` up to `end`, a burst, were slower than their neighbours. */
static int compare_burst(const struct findings *findings, size_t first, size_t end, double *out)
{
	size_t count = MIN(MAX(end - first, FEWEST_COMPARED_STEPS), MOST_COMPARED_STEPS);
	number_list full = { 0 }, light = { 0 };
	/* The light step on either side is partly in the burst. */
	int err = add_lengths(findings, end - 1, -1, false, count, &full)
			  ?: add_lengths(findings, first, 1, false, first ? count : 0, &full)
			  ?: add_lengths(findings, first - 2, -1, true, first ? count : 0, &light)
			  ?: add_lengths(findings, end + 1, 1, true, count, &light);

	*out = light.count >= FEWEST_COMPARED_STEPS ? quantile(&full, 0.5) / quantile(&light, 0.5)
						    : NAN;
	VEC_FREE(full);
	VEC_FREE(light);
	return err;
}

/* The median over the bursts, spread over the whole recording. */
static int measure_slowdown(struct findings *findings)
{
	double full_ns = 0, all_ns = 0, ratio;
	number_list ratios = { 0 };
	size_t first = 0;
	int err = 0;

	for (size_t i = 0; !err && i < findings->steps.count; i++) {
		const struct step *step = &findings->steps.items[i];

		SPOOL_PASS(findings->steps, i);
		all_ns += (double)step_active_ns(step);
		full_ns += step->is_light ? 0 : (double)step_active_ns(step);
		if (step->is_light && first < i) {
			err = compare_burst(findings, first, i, &ratio);
			if (!err && isfinite(ratio))
				err = VEC_PUSH(ratios, ratio);
		}
		first = step->is_light ? i + 1 : first;
	}
	if (ratios.count) {
		double lost_ns = full_ns * (1 - 1 / quantile(&ratios, 0.5));

		findings->measured_slowdown = lost_ns / (all_ns - lost_ns);
	}
	VEC_FREE(ratios);
	return err;
}

int findings_apply_bursts(struct findings *findings)
{
	bool is_light = findings_are_light(findings);

	findings->measured_slowdown = NAN;
	scale_operators(findings, is_light);
	if (!is_light)
		return 0;
	count_light_steps(findings);
	scale_communication(findings);
	return findings->step_source == STEPS_NONE ? 0 : measure_slowdown(findings);
}
