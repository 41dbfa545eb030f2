/*
 * Starvation from utilisation, for when the queues cannot be sampled.
 *
 * Busy cores show that the job was not starved. Idle cores do not show that it was: the device
 * may be copying, communicating or running kernels on a few cores. So utilisation raises the lower
 * bound only where that can be ruled out.
 */
#include "analysis/starvation/device_evidence.h"

#include <math.h>

/* A device averages over a window of its own, so single polls cannot be laid beside proofs. */
#define POLLED_BLOCK_NS NS_PER_S
#define SAMPLED_BLOCK_NS (100 * NS_PER_MS)
#define MARGIN 0.05
/* Of the idle time in a mean over cores, the rest may be kernels that use few of them. */
#define TRUST_IN_CORE_MEANS 0.5
#define LEAST_VALUES 3
/* A job that waits for its device less than this share of the time is not held back by it. */
#define FEW_WAITS 0.1
/* More than a ring holds, so a device that lagged would have pushed back. */
#define MANY_SUBMISSIONS 8192

/* The share of the time that the cores were at work, as far as counters tell. */
struct meter {
	const struct series *series[2];
	bool is_whole; /* it counts a kernel in full, however few cores that runs on */
};

static struct meter find_gauge(const struct device *device)
{
	const struct series *npu = device_series(device, COUNTER_NPU);
	const struct series *cube = device_series(device, COUNTER_AICORE);
	const struct series *vector = device_series(device, COUNTER_VECTOR);

	if (npu)
		return (struct meter){ { npu, cube }, true };
	return (struct meter){ { cube, vector }, false };
}

struct busy_share {
	double least, guess;
};

/* Cube and vector cores may work in turn or at the same time. */
static struct busy_share busy_during(const struct device *device, const struct meter *gauge,
				     struct interval block)
{
	double first = series_mean(gauge->series[0], block) / 100;
	double second = fmax(0, series_mean(gauge->series[1], block) / 100);
	double busiest = series_mean(device_series(device, COUNTER_BUSIEST_CORE), block) / 100;
	double least = fmax(fmax(first, second), busiest);

	if (isnan(first))
		return (struct busy_share){ NAN, NAN };
	return (struct busy_share){ least,
				    gauge->is_whole ? least : fmax(least, MIN(1, first + second)) };
}

/* Another process's kernels would pass for this job's. */
static bool is_shared(const struct job *job, const struct device *device)
{
	VEC_FOR(series, device->series) {
		if (strcmp(series->name, COUNTER_PROCESS_MEMORY) == 0 && series->part != job->pid)
			return true;
	}
	VEC_FOR(other, job->trace->jobs) {
		VEC_FOR(id, (*other)->host_devices) {
			if (*other != job && *id == device->id)
				return true;
		}
	}
	return false;
}

static bool idle_cores_mean_starved(const struct job *job, const struct meter *gauge,
				    uint64_t length_ns)
{
	bool has_waits = job->submissions.count > MANY_SUBMISSIONS;
	size_t others = 0;
	uint64_t waited_ns = 0;

	VEC_FOR(call, job->calls) {
		if (call_is_collective(call->code) || call->code == CALL_REPLAY)
			return false;
		if (call_is_sync(call->code) || call->code == CALL_COPY) {
			has_waits = true;
			waited_ns += call->end_ns - call->start_ns;
		}
	}
	VEC_FOR(thread, job->trace->threads) {
		VEC_FOR(retries, (*thread)->spans[SPAN_RING_FULL])
			waited_ns += (*thread)->pid == job->pid
					     ? retries->end_ns - retries->start_ns
					     : 0;
	}
	VEC_FOR(sent, job->submissions)
		others += sent->class != TASK_KERNEL && sent->class != TASK_SIGNAL;
	return (gauge->is_whole && !others) ||
	       (has_waits && (double)waited_ns < FEW_WAITS * (double)length_ns);
}

struct counting {
	const struct device *device;
	struct meter gauge;
	struct starvation *starvation;
	evidence_list blocks;
	double counted_ns, open_ns, doubt_ns;
};

/* Shares out the idle time that the proofs do not account for over the time they leave open. */
static int count_block(struct counting *counting, struct interval block)
{
	const evidence_list *known = &counting->starvation->evidence;
	struct busy_share busy = busy_during(counting->device, &counting->gauge, block);
	double length_ns = (double)(block.end_ns - block.start_ns);
	double open_ns = length_ns, idle_ns = (1 - busy.guess) * length_ns;

	if (isnan(busy.guess))
		return 0;
	for (size_t i = VEC_COUNT_UNTIL(*known, end_ns, block.start_ns);
	     i < known->count && known->items[i].start_ns < block.end_ns; i++) {
		double ns =
			(double)overlap_ns(known->items[i].start_ns, known->items[i].end_ns, block);

		open_ns -= ns;
		idle_ns -= known->items[i].idle * ns;
	}
	counting->counted_ns += length_ns;
	counting->open_ns += open_ns;
	counting->doubt_ns += (busy.guess - busy.least) * length_ns;
	return LAYER_ADD(counting->blocks,
			 (struct evidence){ block.start_ns, block.end_ns,
					    (float)fmin(1, fmax(0, idle_ns / MAX(open_ns, 1))),
					    .kind = EVIDENCE_COARSE });
}

static int count_range(struct counting *counting, struct interval range)
{
	const struct series *series = counting->gauge.series[0];
	uint64_t block_ns = series->origin == ORIGIN_POLLED ? POLLED_BLOCK_NS : SAMPLED_BLOCK_NS;
	size_t first = VEC_COUNT_UNTIL(series->values, end_ns, range.start_ns);
	struct interval block = { 0 };
	int err = 0;

	for (size_t i = first;
	     !err && i < series->values.count && series->values.items[i].start_ns < range.end_ns;
	     i++) {
		const struct counter_value *value = &series->values.items[i];

		if (i == first || block.end_ns < value->start_ns ||
		    block.end_ns - block.start_ns >= block_ns) {
			err = i == first ? 0 : count_block(counting, block);
			block.start_ns = MAX(value->start_ns, range.start_ns);
		}
		block.end_ns = MIN(value->end_ns, range.end_ns);
	}
	return err ?: count_block(counting, block);
}

static int count_all(const struct job *job, struct counting *counting)
{
	struct interval held = trace_held(job->trace);
	int err = 0;

	VEC_FOR(step, job->kept_steps) {
		if (!err && overlap_ns(step->start_ns, step->end_ns, held))
			err = count_range(counting,
					  (struct interval){ MAX(step->start_ns, held.start_ns),
							     MIN(step->end_ns, held.end_ns) });
	}
	if (job->kept_steps.count)
		return err;
	return count_range(counting, (struct interval){ job->submissions.items[0].time_ns,
							MIN(VEC_BACK(job->submissions).time_ns,
							    held.end_ns) });
}

/* The device counted on while the host's events were lost. */
static void forget_losses(evidence_list *layer)
{
	size_t kept = 0;

	VEC_FOR(evidence, *layer) {
		if (evidence->kind != EVIDENCE_COARSE)
			layer->items[kept++] = *evidence;
	}
	layer->count = kept;
}

static void set_bounds(const struct job *job, const struct counting *counting)
{
	const struct counter_value *value = &counting->gauge.series[0]->values.items[1];
	struct starvation *starvation = counting->starvation;
	/* The values at either end also speak of time outside. */
	double margin_ns =
		MARGIN * counting->counted_ns + (double)(value->end_ns - value->start_ns) / 2;

	starvation->basis = BASIS_COUNTERS;
	starvation->counted.below = margin_ns / MAX(counting->open_ns, 1);
	starvation->counted.above = (margin_ns + counting->doubt_ns) / MAX(counting->open_ns, 1);
	if (idle_cores_mean_starved(job, &counting->gauge, (uint64_t)counting->counted_ns))
		starvation->counted.trust = counting->gauge.is_whole ? 1 : TRUST_IN_CORE_MEANS;
}

static int from_counters(const struct job *job, const struct device *device,
			 struct starvation *starvation)
{
	struct counting counting = { device, find_gauge(device), .starvation = starvation };
	const struct series *series = counting.gauge.series[0];
	int err;

	if (!series || series->values.count < LEAST_VALUES || is_shared(job, device))
		return 0;
	forget_losses(&starvation->evidence);
	err = count_all(job, &counting);
	if (err || !counting.blocks.count) {
		VEC_FREE(counting.blocks);
		return err;
	}
	set_bounds(job, &counting);
	err = LAYER_PAINT(counting.blocks, starvation->evidence);
	VEC_FREE(starvation->evidence);
	starvation->evidence = counting.blocks;
	return err;
}

void counted_bounds(const struct starved_sum *sum, const struct starvation *starvation,
		    double *low_ns, double *high_ns)
{
	double starved_ns = sum->coarse_low_ns, counted_ns = starved_ns + sum->coarse_high_ns;

	*low_ns += fmax(0, starvation->counted.trust * starved_ns -
				   starvation->counted.below * counted_ns);
	*high_ns -= fmax(0, sum->coarse_high_ns - starvation->counted.above * counted_ns);
}

int starvation_ask_device(const struct job *job, const struct counters *counters,
			  const struct task_times *times, struct starvation *starvation)
{
	const struct device *device = job_only_device(job, counters);
	int err = 0;

	if (!device || !job->submissions.count)
		return 0;
	if (times->tasks.count)
		err = starvation_from_task_log(job, device, times, starvation);
	if (!err && starvation->basis == BASIS_SYNCS)
		err = from_counters(job, device, starvation);
	return err;
}
