#include "analysis/steps/repetition/nesting.h"

#include <math.h>

#include "analysis/steps/repetition/chance.h"
#include "analysis/steps/repetition/clues.h"
#include "analysis/steps/repetition/told.h"

#define MAX_LOOPS 44 /* lengths, from one item to millions */
#define MAX_TRIES 4 /* for each length */
#define MAX_PARTS 512 /* layers or micro-batches in a step */
#define COMPARED_LAPS 9
#define LOOP_RATIO 1.45 /* laps closer in length than this belong to one loop */
#define SHORTEST_STEP_NS 400e3

struct nest {
	struct loop loops[MAX_LOOPS];
	size_t count;
};

/* How many of the outer laps hold the median number of inner ones. */
static size_t count_steady_laps(const struct loop *inner, const struct loop *outer, double *ratio)
{
	double counts[LOOP_SAMPLES];
	size_t steady = 0;

	for (size_t i = 0; i < outer->sample_count; i++)
		counts[i] = (double)sightings_within(inner->rhythm.seen, outer->samples[i]);
	*ratio = median_of(counts, outer->sample_count);
	for (size_t i = 0; i < outer->sample_count; i++)
		steady += counts[i] == *ratio;
	return steady;
}

static bool laps_within(const struct loop *inner, const struct loop *outer)
{
	double ratio;

	count_steady_laps(inner, outer, &ratio);
	return ratio > 0;
}

/* Kernel launches in an outer lap that every outer lap has, and most inner ones lack. */
static double count_own_kernels(const struct loop *inner, const struct loop *outer)
{
	const struct history *history = outer->index->history;
	double own = 0;

	for (size_t i = 0; i < history->symbols.count; i++)
		if (!inner->usual[i] && kind_computes(history->symbols.items[i].kind))
			own += outer->usual[i];
	return own;
}

/*
 * Returns 1 if one of the inner laps in an outer lap completes the others, 0 or -ENOMEM. Kernels
 * that change with shape are unusual in every lap, and `background` is how many of them.
 */
static int is_completed(const struct loop *inner, struct stretch outer_lap, double own_kernels,
			double *background)
{
	const struct sightings *seen = inner->rhythm.seen;
	size_t first = sightings_before(seen, outer_lap.from);
	size_t count = MIN(sightings_within(seen, outer_lap), MAX_PARTS);
	struct lap_difference differences[MAX_PARTS];
	double new_kernels[MAX_PARTS];
	bool completed = false;

	/* The last lap may still be open. The one a whole outer lap earlier stands in for it. */
	if (first && first + count == seen->count)
		first--;
	count = MIN(count, seen->count - 1 - first);
	for (size_t i = 0; i < count; i++) {
		if (loop_compare_lap(inner, sightings_lap(seen, first + i), &differences[i]))
			return -ENOMEM;
		new_kernels[i] = differences[i].new_kernels;
	}
	*background = median_of(new_kernels, count);
	for (size_t i = 0; i < count; i++) {
		if (clue_is_other_pass(inner, &differences[i]))
			return 0;
		differences[i].new_kernels =
			MIN(differences[i].new_kernels - *background, own_kernels);
		completed |= clue_completes_laps(inner, &differences[i]);
	}
	return completed;
}

/* Returns 1 if the inner pass is a micro-batch or a layer of the outer loop, 0 or -ENOMEM. */
static int is_part_by_content(const struct loop *inner, const struct loop *outer)
{
	size_t compared = MIN(outer->sample_count, COMPARED_LAPS), completed = 0;
	double ratio, background = 0, own_kernels = count_own_kernels(inner, outer);
	size_t steady = count_steady_laps(inner, outer, &ratio);

	if (ratio < 2 || ratio > MAX_PARTS ||
	    (inner->layered && 3 * steady < 2 * outer->sample_count))
		return 0;
	for (size_t i = 0; i < compared; i++) {
		double lap_background;
		int result = is_completed(inner, outer->samples[i], own_kernels, &lap_background);

		if (result < 0)
			return result;
		completed += (size_t)result;
		background += lap_background / (double)compared;
	}
	/* Among many kernels that come and go, one will keep a rhythm for a while by chance. */
	if (background >= 1 && (double)(steady - 1) * log(M_E * ratio) < 9)
		return 0;
	/* Layers of several kinds, forward and backward for one, share little but a sync. */
	if (!inner->layered && inner->usual_share < 0.8 && outer->layered &&
	    own_kernels >= 0.2 * (double)outer->rhythm.length)
		return 1;
	return 3 * completed >= 2 * compared;
}

/* Returns 1 if the outer loop is more likely the step than the inner one, 0 or -ENOMEM. */
static int is_part_of(const struct loop *inner, const struct loop *outer)
{
	bool pass = loop_is_pass(inner);
	double coverage = loop_coverage(inner);

	if (clue_is_closed(inner) && (clue_stands_alone(inner) || coverage >= 0.8) &&
	    (pass || inner->usual_kernels >= 10))
		return 0;
	if ((outer->has_role[ROLE_OPTIMIZER] && !inner->has_role[ROLE_OPTIMIZER]) ||
	    (clue_is_closed(outer) && !clue_is_closed(inner) && !inner->layered &&
	     (inner->has_role[ROLE_ATTENTION] ||
	      (outer->has_role[ROLE_EMBEDDING] && !inner->has_role[ROLE_EMBEDDING]))) ||
	    (clue_runs_backward(outer) && !clue_runs_backward(inner)))
		return 1;
	/* Neither lies within the other, as with training steps and the batches of an evaluation.
	 */
	if (!laps_within(inner, outer))
		return loop_coverage(outer) > coverage;
	if (!pass)
		return outer->rhythm.seen->sign.type != SIGN_PAUSE || inner->usual_kernels <= 1 ||
		       rhythm_is_rigid(&outer->rhythm) ||
		       rhythm_period_ns(&inner->rhythm) < SHORTEST_STEP_NS;
	/* A whole pass has landmarks of its own, at its two ends. */
	if (!clue_stands_alone(inner) &&
	    (coverage < (inner->landmarks.count < 3 && inner->usual_kernels > 1 ? 0.9 : 0.6) ||
	     rhythm_period_ns(&inner->rhythm) < SHORTEST_STEP_NS / 2))
		return 1;
	/* Nothing but a pause sets it apart, and the job syncs after just so many of them. */
	if (!inner->layered && !inner->waits && !inner->copies && !inner->replays &&
	    !clue_runs_backward(inner) && outer->waits && rhythm_is_rigid(&outer->rhythm))
		return 1;
	return is_part_by_content(inner, outer);
}

static double merit(const struct rhythm *rhythm)
{
	double exact_share = (double)rhythm->exact_laps / (double)(rhythm->seen->count - 1);

	return rhythm->evidence * (1 + exact_share) * (1 - 0.1 * rhythm->seen->sign.type);
}

static int compare_merit(const void *a, const void *b)
{
	const struct rhythm *first = a, *second = b;
	int order = first->ongoing != second->ongoing ? COMPARE(second->ongoing, first->ongoing)
						      : COMPARE(merit(second), merit(first));

	return order ? order : COMPARE(first->seen, second->seen);
}

static int compare_length(const void *a, const void *b)
{
	return COMPARE(((const struct loop *)a)->rhythm.length,
		       ((const struct loop *)b)->rhythm.length);
}

static bool runs_through(const struct rhythm *rhythm, struct stretch stretch)
{
	struct stretch own = rhythm_reach(rhythm);
	size_t from = MAX(own.from, stretch.from), to = MIN(own.to, stretch.to);

	return from < to && 10 * (to - from) >= 7 * stretch_length(stretch);
}

static bool has_loop_like(const struct nest *nest, const struct rhythm *rhythm)
{
	for (size_t i = 0; i < nest->count; i++) {
		double ratio = (double)nest->loops[i].rhythm.length / (double)rhythm->length;

		if (ratio < LOOP_RATIO && 1 / ratio < LOOP_RATIO)
			return true;
	}
	return false;
}

/* Keeps the loops that run through the stretch that the largest one fills. */
static void keep_main_stretch(struct nest *nest)
{
	struct rhythm largest = { 0 };
	size_t kept = 0;

	for (size_t i = 0; i < nest->count; i++)
		if (nest->loops[i].rhythm.ongoing &&
		    nest->loops[i].rhythm.even_items > largest.even_items)
			largest = nest->loops[i].rhythm;
	for (size_t i = 0; i < nest->count; i++) {
		if (runs_through(&nest->loops[i].rhythm, largest.span))
			nest->loops[kept++] = nest->loops[i];
		else
			loop_free(&nest->loops[i]);
	}
	nest->count = kept;
}

/* Takes the best sign for each length of lap. */
static int find_loops(const struct sign_index *index, bool ongoing, struct nest *nest)
{
	VEC(struct rhythm) rhythms = { 0 };
	uint8_t tries[MAX_LOOPS] = { 0 };
	int err = 0;

	VEC_FOR(seen, index->signs) {
		struct rhythm rhythm;

		if (err || !rhythm_measure(index, seen, &rhythm))
			continue;
		rhythm.ongoing |= !ongoing;
		err = VEC_PUSH(rhythms, rhythm);
	}
	VEC_SORT(rhythms, compare_merit);
	VEC_FOR(rhythm, rhythms) {
		size_t class =
			MIN((size_t)(log((double)rhythm->length) / log(LOOP_RATIO)), MAX_LOOPS - 1);
		struct loop loop = { 0 };

		if (err || nest->count == MAX_LOOPS)
			break;
		if (tries[class] == MAX_TRIES || has_loop_like(nest, rhythm))
			continue;
		tries[class]++;
		err = loop_outline(&loop, index, rhythm);
		if (err || !chance_is_ruled_out(&loop)) {
			loop_free(&loop);
			continue;
		}
		err = loop_describe(&loop);
		nest->loops[nest->count++] = loop;
	}
	VEC_FREE(rhythms);
	return err;
}

static bool could_be_step(const struct loop *loop)
{
	if (!loop->usual_kernels && !loop->waits)
		return false;
	if (loop_is_pass(loop))
		return clue_stands_alone(loop) || clue_is_closed(loop) ||
		       loop_coverage(loop) >= 0.5;
	/* One kernel over and over is a step only where the job does nothing else. */
	if (loop->usual_kernels == 1 && loop->rhythm.even_items < stretch_length(loop->rhythm.span))
		return false;
	return rhythm_period_ns(&loop->rhythm) >= SHORTEST_STEP_NS && loop_coverage(loop) >= 0.8;
}

/* An optimizer is always right. An engine's syncs count only where no sampler ends a shorter loop.
 */
static struct loop *heed(const struct told *told, struct nest *nest, struct loop *best)
{
	for (struct loop *loop = nest->loops; loop < nest->loops + nest->count; loop++) {
		if (!told_fits(told, loop) || (told_fits(told, best) && loop != best) ||
		    (told->source != CUE_OF_OPTIMIZER && loop != best &&
		     (loop < best || clue_is_closed(best))))
			continue;
		loop->is_told = true;
		if (told->source == CUE_OF_OPTIMIZER)
			loop->optimizer_at =
				told_place(told, loop->index->history, loop->model) + 1;
		return loop;
	}
	return best;
}

static int pick_step(struct nest *nest, const struct told *told, struct loop *step)
{
	struct loop *best = nest->loops;

	keep_main_stretch(nest);
	if (!nest->count)
		return 0;
	qsort(nest->loops, nest->count, sizeof(*nest->loops), compare_length);
	for (size_t i = 1; i < nest->count; i++) {
		int part = is_part_of(best, &nest->loops[i]);

		if (part < 0)
			return part;
		if (part)
			best = &nest->loops[i];
	}
	best = heed(told, nest, best);
	if (!best->is_told && !could_be_step(best))
		return 0;
	*step = *best;
	*best = (struct loop){ 0 };
	return 1;
}

int nesting_find_step(const struct sign_index *index, bool ongoing, struct loop *step)
{
	struct nest nest = { 0 };
	struct told told = told_find(index->history, index->window);
	int found = find_loops(index, ongoing, &nest);

	if (!found)
		found = pick_step(&nest, &told, step);
	for (size_t i = 0; i < nest.count; i++)
		loop_free(&nest.loops[i]);
	return found;
}
