/* Compares the device's time by operator, the starved time by function, and the tensors' memory. */
#include <float.h>
#include <math.h>

#include "analysis/diff/diff.h"

/* From a 99% interval to one of 95%. */
#define NARROWER (1.96 / 2.576)
#define SAMPLE_NS ((double)NS_PER_S / THRIFTY_SAMPLE_HZ)
#define LEAST_MEMORY_CHANGE 0.01

/* The `error` of each figure holds the square of its margin until it is finished. */
struct tally {
	change_list *changes;
	struct map places;
	int side;
	bool is_known[SIDES];
};

static int add(struct tally *tally, const char *name, const char *file, double value, double margin)
{
	uint64_t *place = map_insert(&tally->places, hash_mix(hash_bytes(name, strlen(name)),
							      hash_bytes(file, strlen(file))));
	struct figure *figure;

	if (!place ||
	    (!*place && VEC_PUSH(*tally->changes,
				 (struct change){ .made = true, .name = name, .file = file })))
		return -ENOMEM;
	*place = *place ?: tally->changes->count;
	figure = &tally->changes->items[*place - 1].sides[tally->side];
	figure->mean += value;
	figure->error += margin * margin;
	tally->is_known[tally->side] = true;
	return 0;
}

static int add_operators(struct tally *tally, const struct findings *findings)
{
	int err = 0;

	VEC_FOR(each, findings->device.operators) {
		const struct kernel_figures *figures = &each->figures;

		if (!err && each->class != CLASS_WAIT && !isnan(figures->ns))
			err = add(tally, each->name, "", figures->ns,
				  NARROWER * fmax(figures->high_ns - figures->ns, 0));
	}
	return err;
}

/* Time that starves nothing, such as a wait for the device, is no function's fault. */
static int add_functions(struct tally *tally, const struct findings *findings)
{
	const struct stacks *stacks = &findings->job->trace->stacks;
	double doubt = (findings->starved_high - findings->starved_low) / 2 /
		       MAX(findings->starved_fraction, DBL_MIN);
	int err = 0;

	tally->is_known[tally->side] |=
		findings->profile.functions.count && stacks->frames.count > 1;
	VEC_FOR(line, findings->lines) {
		uint32_t frame = stack_line(stacks, line->stack);
		bool is_sampled = line->cause == CAUSE_HOST_CODE || line->cause == CAUSE_GC;

		if (!err && frame)
			err = add(tally, stack_function(stacks, frame)->name,
				  stack_function(stacks, frame)->file, line->ns,
				  hypot(is_sampled ? 2 * sqrt(line->ns * SAMPLE_NS) : 0,
					MIN(doubt, 1) * line->ns));
	}
	return err;
}

static void finish(const struct pair *pair, struct change *change, enum detail_kind kind)
{
	double squares = 0, most = 0;

	for (int side = 0; side < SIDES; side++) {
		struct figure *figure = &change->sides[side];
		double steps = (double)pair_steps(pair, side);
		/* A function that was never sampled may still have run for a few samples' time. */
		double least = kind == DETAIL_FUNCTIONS ? 2 * SAMPLE_NS : 0;

		squares += (figure->error + least * least) / (steps * steps);
		*figure = (struct figure){ .mean = figure->mean / steps, .deviation = NAN };
		most = fmax(most, figure->mean);
	}
	change_judge(change,
		     pair->step_time.outcome == OUTCOME_UNKNOWN
			     ? NAN
			     : sqrt(squares) +
				       pair->allowance * most *
					       (kind == DETAIL_FUNCTIONS ? PART_VARIES_MORE : 1));
}

static int compare_times(struct pair *pair, enum detail_kind kind)
{
	const struct figure *step = pair->working_time.sides;
	struct tally tally = { .changes = &pair->details[kind] };
	size_t kept = 0;
	int err = 0;

	for (; tally.side < SIDES; tally.side++) {
		VEC_FOR(run, pair->runs[tally.side]) {
			VEC_FOR(part, run->parts)
				err = err
					      ?: (kind == DETAIL_OPERATORS
							  ? add_operators
							  : add_functions)(&tally, *part);
		}
	}
	map_free(&tally.places);
	VEC_FOR(change, *tally.changes) {
		finish(pair, change, kind);
		if (tally.is_known[BEFORE] && tally.is_known[AFTER] &&
		    fmax(change->sides[BEFORE].mean, change->sides[AFTER].mean) >=
			    LISTED_SHARE * (step[BEFORE].mean + step[AFTER].mean) / 2)
			tally.changes->items[kept++] = *change;
	}
	tally.changes->count = kept;
	changes_sort(tally.changes);
	return err;
}

/* The most of any run, at its end; NAN if none is known. */
static double most_bytes(const run_list *runs, size_t value)
{
	double most = NAN;

	VEC_FOR(run, *runs) {
		const struct gauge *last = job_last_gauge(VEC_BACK(run->parts)->job, GAUGE_TENSORS);

		if (last && last->values[value] != GAUGE_UNKNOWN)
			most = fmax(most, (double)last->values[value]);
	}
	return most;
}

/* What is allocated at one moment depends on where in its step the job was, so it is left out. */
static int compare_memory(struct pair *pair)
{
	static const char *const names[] = {
		[TENSORS_PEAK] = "peak", [TENSORS_RESERVED] = "reserved"
	};

	for (size_t value = 0; value < ARRAY_SIZE(names); value++) {
		struct change change = {
			.made = true, .unit = BYTES_HELD, .name = names[value], .file = ""
		};

		for (int side = 0; side < SIDES; side++)
			change.sides[side] =
				(struct figure){ .mean = most_bytes(&pair->runs[side], value),
						 .deviation = NAN };
		change_judge(&change, LEAST_MEMORY_CHANGE * change.sides[BEFORE].mean);
		if (change.name && !isnan(change.difference) &&
		    VEC_PUSH(pair->details[DETAIL_MEMORY], change))
			return -ENOMEM;
	}
	return 0;
}

int pair_compare_details(struct pair *pair)
{
	return compare_memory(pair) ?: !pair->has_steps ? 0 : compare_times(pair, DETAIL_OPERATORS) ?: compare_times(pair, DETAIL_FUNCTIONS);
}
