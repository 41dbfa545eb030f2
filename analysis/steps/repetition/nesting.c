#include "analysis/steps/repetition/nesting.h"

#include <math.h>

#define MAX_LOOPS 16
#define MAX_TRIES 40
#define LOOP_RATIO 1.45 /* laps closer in length than this belong to one loop */
#define COMPARED_LAPS 12
#define UPDATE_KERNELS 3 /* fewer only add up a loss or a metric */
#define MAX_ACCUMULATION 32
#define MAX_LAYERS 128
#define SHORTEST_STEP_NS 400e3

struct nest {
	struct loop loops[MAX_LOOPS];
	size_t count;
};

static bool shows_role(const struct sign_index *index, enum op_role role)
{
	VEC_FOR(seen, index->signs)
		if (seen->sign.type == SIGN_SYMBOL &&
		    history_role(index->history, seen->sign.symbol) == role)
			return true;
	return false;
}

/* Whether names show that a lap ends as a step does. A router and a metric use ArgMax too. */
static bool is_closed(const struct loop *loop)
{
	if (loop->has_role[ROLE_OPTIMIZER])
		return true;
	if (!loop->has_role[ROLE_SAMPLING] || shows_role(loop->index, ROLE_BACKWARD) ||
	    shows_role(loop->index, ROLE_OPTIMIZER))
		return false;
	return loop->has_role[ROLE_EMBEDDING] || loop->layered || loop_coverage(loop) > 0.99 ||
	       !shows_role(loop->index, ROLE_EMBEDDING) || loop->copies;
}

bool nesting_lacks_update(const struct loop *loop)
{
	return !loop->has_role[ROLE_OPTIMIZER] && loop->update_kernels == 0;
}

static bool runs_backward(const struct loop *loop)
{
	return loop->has_backward_thread || loop->has_role[ROLE_BACKWARD];
}

/* Whether laps are whole enough to be steps even where other work takes most of the time. */
static bool stands_alone(const struct loop *loop)
{
	return loop->update_kernels >= UPDATE_KERNELS ||
	       (loop->layered && (loop->waits || loop->copies));
}

/* Evaluation runs the usual kernels again, and a prefill runs others in their place. */
static bool is_other_pass(const struct loop *loop, const struct lap_difference *difference)
{
	if (loop->usual_kernels == 1)
		return difference->missing > 0;
	return (difference->missing >= 0.12 &&
		difference->missing * (double)loop->usual_kernels > 1.5) ||
	       (difference->repeated >= 0.25 && difference->surplus >= (loop->layered ? 0.25 : 1));
}

/* Whether a lap holds work that the other laps lead up to: an optimizer, or a model's two ends. */
static bool completes_laps(const struct loop *loop, const struct lap_difference *difference)
{
	bool reads_back = difference->new_waits > 0.5 || difference->new_copies > 0.5;
	int needed = reads_back && !nesting_lacks_update(loop) ? UPDATE_KERNELS : 1;

	if (is_other_pass(loop, difference))
		return false;
	/* Where all kernels look the same, only their number can differ. */
	if (loop->usual_kernels == 1 && fabs(difference->kernel_change) >= needed)
		return true;
	return difference->new_kernels >= MAX(needed, loop->update_kernels) - 0.5;
}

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

/*
 * Counts the inner laps at the outer sign that complete the laps before them, among `compared`.
 * `background` is the mean number of unusual kernels in the laps halfway between.
 */
static int compare_turns(const struct loop *inner, const struct loop *outer, size_t compared,
			 double *background)
{
	const struct sightings *seen = inner->rhythm.seen;
	struct lap_difference turns[COMPARED_LAPS], between;
	size_t count = 0;
	int completing = 0;

	*background = 0;
	for (size_t i = 0; i < compared; i++) {
		size_t first = sightings_before(seen, outer->samples[i].from + 1);
		size_t last = sightings_before(seen, outer->samples[i].to + 1);

		if (last < first + 2)
			continue;
		if (loop_compare_lap(inner, sightings_lap(seen, (first + last) / 2 - 1),
				     &between) ||
		    loop_compare_lap(
			    inner,
			    sightings_lap(seen, first ? first - 1 : MIN(last, seen->count - 1) - 1),
			    &turns[count++]))
			return -ENOMEM;
		*background += between.new_kernels / (double)compared;
	}
	for (size_t i = 0; i < count; i++) {
		/* Kernels that change with shape are unusual in every lap. */
		if (turns[i].new_kernels < 1.5 * *background && inner->layered &&
		    !nesting_lacks_update(inner))
			turns[i].new_kernels =
				MIN(turns[i].new_kernels - *background, 0.1 * turns[i].new_kernels);
		else
			turns[i].new_kernels -= *background;
		completing += completes_laps(inner, &turns[i]);
	}
	return completing;
}

/* Returns 1 if the inner pass is a micro-batch or a layer of the outer loop, 0 or -ENOMEM. */
static int is_part_by_content(const struct loop *inner, const struct loop *outer)
{
	size_t compared = MIN(outer->sample_count, COMPARED_LAPS);
	double ratio, background;
	size_t steady = count_steady_laps(inner, outer, &ratio);
	int completing;

	if (ratio < 2 || (inner->layered && 4 * steady < 3 * outer->sample_count))
		return 0;
	completing = compare_turns(inner, outer, compared, &background);
	if (completing < 0)
		return completing;
	/* Among many kernels that come and go, one will keep a rhythm for a while by chance. */
	if (background >= 1 && (double)(steady - 1) * log(M_E * ratio) < 9)
		return 0;
	return 3 * (size_t)completing >= 2 * compared;
}

/* Returns 1 if the outer loop is more likely the step than the inner one, 0 or -ENOMEM. */
static int is_part_of(const struct loop *inner, const struct loop *outer)
{
	bool pass = loop_is_pass(inner);

	if (is_closed(inner) && (pass || inner->usual_kernels >= 10))
		return 0;
	if (outer->has_role[ROLE_OPTIMIZER] && !inner->has_role[ROLE_OPTIMIZER])
		return 1;
	if (!pass)
		return outer->rhythm.seen->sign.type != SIGN_PAUSE || inner->usual_kernels <= 1 ||
		       rhythm_is_rigid(&outer->rhythm) ||
		       rhythm_period_ns(&inner->rhythm) < SHORTEST_STEP_NS;
	if (runs_backward(outer) && !runs_backward(inner) && loop_coverage(inner) < 0.9)
		return 1;
	if (!stands_alone(inner) &&
	    (loop_coverage(inner) < 0.6 || rhythm_period_ns(&inner->rhythm) < SHORTEST_STEP_NS / 2))
		return 1;
	return is_part_by_content(inner, outer);
}

static double merit(const struct rhythm *rhythm)
{
	return rhythm->evidence * (1 - 0.1 * rhythm->seen->sign.type);
}

static int compare_merit(const void *a, const void *b)
{
	const struct rhythm *first = a, *second = b;
	int order = COMPARE(merit(second), merit(first));

	return order ? order : COMPARE(first->seen, second->seen);
}

static int compare_length(const void *a, const void *b)
{
	return COMPARE(((const struct loop *)a)->rhythm.length,
		       ((const struct loop *)b)->rhythm.length);
}

/* The span, with the partial laps at its two ends. */
static struct stretch reach(const struct rhythm *rhythm)
{
	size_t lap = rhythm->length + rhythm->length / 3;

	return (struct stretch){ rhythm->span.from - MIN(lap, rhythm->span.from),
				 rhythm->span.to + lap };
}

static bool runs_through(const struct rhythm *rhythm, struct stretch stretch)
{
	struct stretch own = reach(rhythm);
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

static size_t count_rivals(const struct sign_index *index, const struct sightings *seen)
{
	size_t rivals = 0;

	VEC_FOR(other, index->signs)
		rivals += other->sign.type == seen->sign.type && other->count >= 3 &&
			  other->count <= 4 * seen->count;
	return rivals;
}

/* Of the real loops, keeps those that run through the stretch that the largest of them fills. */
static void keep_main_stretch(struct nest *nest)
{
	struct rhythm largest = nest->loops[0].rhythm;
	size_t kept = 0;

	for (size_t i = 1; i < nest->count; i++)
		if (nest->loops[i].rhythm.even_items > largest.even_items)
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
	size_t tries = 0;
	int err = 0;

	VEC_FOR(seen, index->signs) {
		struct rhythm rhythm;

		if (!err && rhythm_measure(index->history, seen, &rhythm) &&
		    (!ongoing ||
		     seen->at[seen->count - 1] + 2 * rhythm.length + 2 >= index->window.to))
			err = VEC_PUSH(rhythms, rhythm);
	}
	VEC_SORT(rhythms, compare_merit);
	VEC_FOR(rhythm, rhythms) {
		struct loop loop = { 0 };

		if (err || tries == MAX_TRIES || nest->count == MAX_LOOPS)
			break;
		if (has_loop_like(nest, rhythm))
			continue;
		tries++;
		err = loop_describe(&loop, index, rhythm);
		if (!err && loop_is_real(&loop, count_rivals(index, rhythm->seen)))
			nest->loops[nest->count++] = loop;
		else
			loop_free(&loop);
	}
	VEC_FREE(rhythms);
	return err;
}

static bool could_be_step(const struct loop *loop)
{
	if (!loop->usual_kernels && !loop->waits)
		return false;
	if (loop_is_pass(loop))
		return stands_alone(loop) || is_closed(loop) || loop_coverage(loop) >= 0.5;
	return rhythm_period_ns(&loop->rhythm) >= SHORTEST_STEP_NS && loop_coverage(loop) >= 0.8;
}

static int pick_step(struct nest *nest, struct loop *step)
{
	struct loop *best = nest->loops;

	keep_main_stretch(nest);
	qsort(nest->loops, nest->count, sizeof(*nest->loops), compare_length);
	for (size_t i = 1; i < nest->count; i++) {
		int part = is_part_of(best, &nest->loops[i]);

		if (part < 0)
			return part;
		if (part)
			best = &nest->loops[i];
	}
	if (!could_be_step(best))
		return 0;
	*step = *best;
	*best = (struct loop){ 0 };
	return 1;
}

int nesting_find_step(const struct sign_index *index, bool ongoing, struct loop *step)
{
	struct nest nest = { 0 };
	int found = find_loops(index, ongoing, &nest);

	if (!found && nest.count)
		found = pick_step(&nest, step);
	for (size_t i = 0; i < nest.count; i++)
		loop_free(&nest.loops[i]);
	return found;
}

/* Returns 1 if a longer loop has shown once or twice and is not yet overdue, 0 or -ENOMEM. */
static int awaits_outer_loop(const struct loop *loop)
{
	const struct sightings *seen = loop->rhythm.seen;
	size_t first = seen->count - MIN(seen->count, 2 * MAX_LAYERS), turns = 0, last = 0;
	size_t due = loop->layered ? MAX_ACCUMULATION : MAX_LAYERS;

	for (size_t i = first; i < seen->count; i++) {
		struct stretch lap = { seen->at[i], i + 1 < seen->count ? seen->at[i + 1]
									: loop->index->window.to };
		struct lap_difference difference;

		if (lap.from < loop->rhythm.span.from)
			continue;
		if (loop_compare_lap(loop, lap, &difference))
			return -ENOMEM;
		if (i + 1 == seen->count)
			difference.kernel_change = difference.missing = 0;
		if (!completes_laps(loop, &difference) &&
		    (loop->layered || loop->copies || difference.new_kernels < UPDATE_KERNELS))
			continue;
		if (turns++)
			due = i - last;
		last = i;
	}
	return turns && turns <= 3 && seen->count <= last + due + 3;
}

/* Watch for `laps`, but no less than `least_ns` and no more than `most_ns`. */
struct patience {
	size_t laps;
	double least_ns, most_ns;
};

static struct patience patience_for(const struct loop *loop)
{
	static const struct patience micro_batch = { 2 * MAX_ACCUMULATION + 4, 1.1e9, 600e9 };
	static const struct patience layer = { MAX_LAYERS / 2, 1.1e9, 60e9 };
	static const struct patience open_pass = { MAX_ACCUMULATION + 2, 1.1e9, 5e9 };
	static const struct patience drained_pass = { 22, 1.1e9, 4e9 };
	struct stretch window = loop->index->window;
	bool follows_other_work = 4 * (MAX(reach(&loop->rhythm).from, window.from) - window.from) >
				  stretch_length(window);

	if (nesting_lacks_update(loop) || (loop->has_role[ROLE_BACKWARD] && !is_closed(loop) &&
					   shows_role(loop->index, ROLE_OPTIMIZER)))
		return micro_batch;
	if (!loop_is_pass(loop) ||
	    (follows_other_work && !loop->layered && loop->usual_kernels > 1))
		return layer;
	if (loop->has_role[ROLE_BACKWARD] && loop->update_kernels < UPDATE_KERNELS)
		return (struct patience){ open_pass.laps, open_pass.least_ns, layer.most_ns };
	return loop->waits || loop->pauses ? drained_pass : open_pass;
}

int nesting_is_settled(const struct loop *step)
{
	const struct rhythm *rhythm = &step->rhythm;
	double watched_ns = history_duration(step->index->history, rhythm->span);
	struct patience patience = patience_for(step);
	int awaits;

	if (loop_is_pass(step) && (step->layered || rhythm->even_laps >= 4 || watched_ns >= 1e9) &&
	    (step->has_role[ROLE_OPTIMIZER] || (step->layered && is_closed(step))))
		return 1;
	if (step->layered && step->update_kernels >= UPDATE_KERNELS)
		return watched_ns >= patience.least_ns;
	if (watched_ns < patience.least_ns ||
	    (rhythm->even_laps < patience.laps && watched_ns < patience.most_ns))
		return 0;
	awaits = is_closed(step) && step->copies ? 0 : awaits_outer_loop(step);
	return awaits < 0 ? awaits : !awaits;
}
