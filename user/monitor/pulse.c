#include "user/monitor/pulse.h"

#include <math.h>

#include "analysis/starvation/sweeps.h"

struct reading {
	struct pulse *pulse;
	uint64_t since_ns, first_ns;
	uint64_t entries;
	uint32_t most_entries; /* in one sweep */
	struct interval gap; /* from its first sample to its last; 0 while there is none */
	size_t gap_samples;
	bool gap_follows_work;
};

static void close_gap(struct reading *reading)
{
	struct pulse *pulse = reading->pulse;
	uint64_t length_ns = reading->gap.end_ns - reading->gap.start_ns;

	if (reading->gap_follows_work && reading->gap_samples) {
		*(length_ns >= LONG_GAP_NS ? &pulse->in_long_gaps : &pulse->in_short_gaps) +=
			reading->gap_samples;
		pulse->longest_gap_ns = MAX(pulse->longest_gap_ns, length_ns);
	}
	reading->gap = (struct interval){ 0, 0 };
	reading->gap_samples = 0;
}

static int read_sweep(void *context, const struct sweep *sweep)
{
	struct reading *reading = context;
	struct pulse *pulse = reading->pulse;
	bool counts = sweep->end_ns >= reading->since_ns;

	pulse->sampled_ns = sweep->end_ns;
	pulse->work = sweep->state == SWEEP_PENDING ? WORK_PENDING
		      : sweep->state == SWEEP_EMPTY ? WORK_NONE
						    : WORK_UNKNOWN;
	if (counts)
		reading->most_entries = MAX(reading->most_entries, sweep->entries_seen);
	if (counts && reading->first_ns)
		reading->entries += sweep->entries_seen;
	else if (counts)
		reading->first_ns = sweep->end_ns;
	if (sweep->head_moved || sweep->state != SWEEP_PENDING)
		pulse->flowed_ns = sweep->end_ns;
	if (sweep->head_moved || sweep->tail_moved || sweep->state == SWEEP_PENDING) {
		close_gap(reading);
		pulse->worked_ns = sweep->end_ns;
	}
	pulse->busy += counts && sweep->state == SWEEP_PENDING;
	if (sweep->state != SWEEP_EMPTY)
		return 0;
	if (!reading->gap.start_ns) {
		reading->gap.start_ns = sweep->end_ns;
		reading->gap_follows_work = pulse->worked_ns;
	}
	reading->gap.end_ns = sweep->end_ns;
	reading->gap_samples += counts;
	return 0;
}

int pulse_take(const struct job *job, uint64_t since_ns, struct pulse *out)
{
	struct reading reading = { .pulse = out, .since_ns = since_ns };
	int err;

	*out = (struct pulse){ .entries_per_s = NAN };
	err = sweeps_walk(job, NULL, read_sweep, &reading);
	/* A tail that nearly goes round its ring between two samples may have done so unseen. */
	if (reading.first_ns && out->sampled_ns > reading.first_ns &&
	    reading.most_entries < job->queue_samples.items[0].depth * 7U / 8)
		out->entries_per_s = (double)reading.entries * NS_PER_S /
				     (double)(out->sampled_ns - reading.first_ns);
	return err;
}

/* Wilson's interval, which holds near 0 and 1 and for few samples. */
struct share share_of(size_t hits, size_t samples)
{
	double count = (double)samples, squared = CONFIDENCE_SIGMAS * CONFIDENCE_SIGMAS;
	double estimate, middle, margin;

	if (!samples)
		return (struct share){ NAN, NAN, NAN };
	estimate = (double)hits / count;
	middle = ((double)hits + squared / 2) / (count + squared);
	margin = CONFIDENCE_SIGMAS * sqrt(count * estimate * (1 - estimate) + squared / 4) /
		 (count + squared);
	return (struct share){ estimate, MAX(0, MIN(estimate, middle - margin)),
			       MIN(1, MAX(estimate, middle + margin)) };
}
