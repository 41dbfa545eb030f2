#include "analysis/diff/spread.h"

#include <math.h>

/* Neighbouring steps are alike, so the spread is taken between a few long stretches of them. */
#define BATCHES 6

struct moments {
	double count, mean, squares;
};

static void moments_add(struct moments *moments, double value)
{
	double distance = value - moments->mean;

	moments->mean += distance / ++moments->count;
	moments->squares += distance * (value - moments->mean);
}

static double variance(const struct moments *moments)
{
	return moments->count > 1 ? moments->squares / (moments->count - 1) : NAN;
}

size_t run_steps(const struct run *run)
{
	size_t steps = 0;

	VEC_FOR(part, run->parts)
		steps += (*part)->steps.count;
	return steps;
}

static double step_value(const struct step *step, unsigned metric)
{
	switch (metric) {
	case METRIC_STEP_TIME:
		return (double)(step->paused_ns + step->end_ns - step->start_ns);
	case METRIC_WORKING_TIME:
		return (double)step_active_ns(step);
	case METRIC_STARVED:
		return step->starved_ns;
	case METRIC_COMMUNICATION:
		return (double)step->communication_ns;
	default:
		return step->starved_by_cause[metric];
	}
}

struct total {
	double ns, weight, below_ns, above_ns;
};

/* A cause gains no more than the time spent in it, but may lie hidden in unobserved time. */
static void add_bounds(struct total *total, const struct findings *findings,
		       const struct step *step, unsigned metric)
{
	double active_ns = (double)step_active_ns(step);
	double below_ns = (findings->starved_fraction - findings->starved_low) * active_ns;
	double above_ns = (findings->starved_high - findings->starved_fraction) * active_ns;

	if (metric < CAUSES) {
		uint64_t spent_ns = step->host_ns[metric] +
				    (metric == CAUSE_SYNC ? step->host_ns[CAUSE_DEVICE_WAIT] : 0);

		below_ns = MIN(below_ns, step->starved_by_cause[metric]);
		above_ns = MIN(above_ns, MAX(0, (double)spent_ns - step->starved_by_cause[metric]));
		if (metric != CAUSE_UNKNOWN)
			above_ns += step->starved_by_cause[CAUSE_UNKNOWN];
	} else if (metric != METRIC_STARVED) {
		return;
	}
	total->below_ns += below_ns;
	total->above_ns += above_ns;
}

static struct figure measure_run(const struct run *run, unsigned metric, bool as_share,
				 struct moments *between_steps)
{
	size_t steps = run_steps(run), batch_count = MIN(steps, BATCHES), position = 0;
	struct total batches[BATCHES] = { 0 }, all = { 0 };
	struct moments between_batches = { 0 };

	VEC_FOR(part, run->parts) {
		SPOOL_FOR(step, (*part)->steps) {
			struct total *batch = &batches[position++ * batch_count / MAX(steps, 1)];
			double weight = as_share ? (double)MAX(step_active_ns(step), 1) : 1;

			batch->ns += step_value(step, metric);
			batch->weight += weight;
			moments_add(between_steps, step_value(step, metric) / weight);
			add_bounds(&all, *part, step, metric);
		}
	}
	for (size_t i = 0; i < batch_count; i++) {
		all.ns += batches[i].ns;
		all.weight += batches[i].weight;
		moments_add(&between_batches, batches[i].ns / batches[i].weight);
	}
	return (struct figure){
		.mean = all.ns / all.weight,
		.error = steps < LEAST_REPEATS
				 ? NAN
				 : sqrt(variance(&between_batches) / between_batches.count),
		.freedom = between_batches.count - 1,
		.below = all.below_ns / all.weight,
		.above = all.above_ns / all.weight,
	};
}

struct figure figure_measure(const run_list *runs, unsigned metric, bool as_share)
{
	struct moments between_steps = { 0 }, between_runs = { 0 };
	double count = (double)runs->count, run_error;
	struct figure figure = { 0 };

	VEC_FOR(run, *runs) {
		struct figure one = measure_run(run, metric, as_share, &between_steps);

		moments_add(&between_runs, one.mean);
		figure.error = hypot(figure.error, one.error / count);
		figure.freedom += one.freedom;
		figure.below += one.below / count;
		figure.above += one.above / count;
	}
	figure.mean = between_runs.mean;
	figure.deviation = sqrt(variance(&between_steps));
	/* A few runs may agree by luck, so their spread only ever widens that of the steps. */
	run_error = sqrt(variance(&between_runs) / count);
	if (runs->count >= LEAST_REPEATS) {
		figure.error = fmax(figure.error, run_error);
		figure.freedom = count - 1;
	} else if (run_error > figure.error) {
		figure.error = run_error;
	}
	return figure;
}

/* Student's t for 95%, two-sided. Past the table its last entry is a little too careful. */
static double student(double freedom)
{
	static const double quantiles[] = { 12.706, 4.303, 3.182, 2.776, 2.571, 2.447,
					    2.365,  2.306, 2.262, 2.228, 2.201, 2.179 };

	return quantiles[MIN((size_t)MAX(freedom, 1), ARRAY_SIZE(quantiles)) - 1];
}

double figures_margin(const struct figure *a, const struct figure *b)
{
	double error = hypot(a->error, b->error);

	if (isnan(error) || error == 0)
		return error;
	/* Welch's degrees of freedom, since the two sides need not be equally noisy. */
	return error * student(1 / (pow(a->error / error, 4) / a->freedom +
				    pow(b->error / error, 4) / b->freedom));
}
