#include "analysis/steps/repetition/loop.h"

#define LANDMARK_SHARE 0.8
#define CONTENT_LAPS 48
#define LAYERED_ITEMS 100 /* a layer seldom has more launches, and a deep model seldom fewer */
#define LAYERED_REPEATS 3.5
#define PAUSE_SHARE 0.25
#define PAUSE_NS 500e3
#define THREAD_RUN 8 /* threads that take turns faster than this work side by side */

static void take_samples(struct loop *loop)
{
	const struct rhythm *rhythm = &loop->rhythm;
	size_t wanted = MIN(rhythm->even_laps, LOOP_SAMPLES), even = 0;
	size_t skipped = (rhythm->even_laps - wanted) / 2;

	for (size_t i = 0; i + 1 < rhythm->seen->count; i++) {
		struct stretch lap = sightings_lap(rhythm->seen, i);

		if (!rhythm_is_even(rhythm, lap))
			continue;
		if (stretch_length(lap) == rhythm->length &&
		    (!loop->model.to || even <= rhythm->even_laps / 2))
			loop->model = lap;
		if (even++ >= skipped && loop->sample_count < wanted)
			loop->samples[loop->sample_count++] = lap;
	}
}

static bool is_landmark(const struct loop *loop, const struct sightings *seen)
{
	size_t misses = 0;
	size_t allowed = (size_t)((1 - LANDMARK_SHARE) * (double)loop->sample_count);

	if (seen->sign.type == SIGN_PAUSE || seen->count + allowed < loop->sample_count ||
	    sightings_within(seen, loop->model) != 1)
		return false;
	for (size_t i = 0; i < loop->sample_count && misses <= allowed; i++)
		misses += sightings_within(seen, loop->samples[i]) != 1;
	return misses <= allowed;
}

/* Uneven laps count here, or every second lap's optimizer could pass for usual. */
static int find_usual_symbols(struct loop *loop)
{
	const struct history *history = loop->index->history;
	const struct sightings *seen = loop->rhythm.seen;
	size_t laps = MIN(seen->count - 1, CONTENT_LAPS), role_laps[ROLE_COUNT] = { 0 };
	size_t first = MIN(sightings_before(seen, loop->samples[0].from), seen->count - 1 - laps);
	struct {
		uint32_t last_lap, laps, even_laps, even_items;
	} *tally = calloc(history->symbols.count, sizeof(*tally));

	if (!tally)
		return -ENOMEM;
	for (uint32_t i = 1; i <= laps; i++) {
		struct stretch lap = sightings_lap(seen, first + i - 1);
		bool even = rhythm_is_even(&loop->rhythm, lap), has_role[ROLE_COUNT] = { 0 };

		for (size_t at = lap.from; at < lap.to; at++) {
			uint32_t symbol = history->past.items[at].symbol;

			tally[symbol].even_items += even;
			if (tally[symbol].last_lap == i)
				continue;
			tally[symbol].last_lap = i;
			tally[symbol].laps++;
			tally[symbol].even_laps += even;
			has_role[history_role(history, symbol)] = true;
		}
		for (int role = 0; role < ROLE_COUNT; role++)
			role_laps[role] += has_role[role];
	}
	for (size_t i = 0; i < history->symbols.count; i++)
		if (tally[i].even_laps && tally[i].laps >= USUAL_SHARE * (double)laps)
			loop->usual[i] = (float)tally[i].even_items / (float)tally[i].even_laps;
	for (int role = 0; role < ROLE_COUNT; role++)
		loop->has_role[role] = (double)role_laps[role] >= USUAL_SHARE * (double)laps;
	free(tally);
	return 0;
}

static void sum_up_usual_symbols(struct loop *loop)
{
	const struct history *history = loop->index->history;
	double repeating = 0, all = 0;

	for (size_t i = 0; i < history->symbols.count; i++) {
		uint8_t kind = history->symbols.items[i].kind;

		if (!loop->usual[i])
			continue;
		loop->usual_kernels += kind_computes(kind);
		loop->waits |= kind_waits(kind);
		loop->copies |= kind_copies(kind);
		loop->replays |= kind == STEP_ITEM_REPLAY;
		all += loop->usual[i];
		if (loop->usual[i] >= LAYERED_REPEATS)
			repeating += loop->usual[i];
	}
	loop->usual_share = all / (double)loop->rhythm.length;
	loop->layered = loop->rhythm.length >= LAYERED_ITEMS && repeating >= 0.6 * all;
}

bool loop_has_pause(const struct loop *loop)
{
	const struct history *history = loop->index->history;
	size_t paused = 0;

	for (size_t i = 0; i < loop->sample_count; i++) {
		struct stretch lap = loop->samples[i];
		double longest = 0;

		for (size_t at = lap.from + 1; at <= lap.to; at++)
			longest = MAX(longest, history->past.items[at].gap_ns);
		paused += longest >= MAX(PAUSE_NS, 3 * loop->index->usual_gap_ns) &&
			  longest >= PAUSE_SHARE * history_duration(history, lap);
	}
	return (double)paused >= USUAL_SHARE * (double)loop->sample_count;
}

/* Autograd has a thread of its own, younger than the main one, and the two take long turns. */
static void find_backward_thread(struct loop *loop)
{
	const struct past_item *past = loop->index->history->past.items;
	size_t kernels = 0, turns = 0, backward = 0;
	uint32_t previous = 0;

	for (size_t at = loop->model.from; at < loop->model.to; at++) {
		if (!kind_computes(past[at].kind))
			continue;
		turns += kernels++ && past[at].thread != previous;
		previous = past[at].thread;
		loop->backward_thread = MAX(loop->backward_thread, previous);
	}
	for (size_t at = loop->model.from; at < loop->model.to; at++)
		backward +=
			kind_computes(past[at].kind) && past[at].thread == loop->backward_thread;
	loop->has_backward_thread = turns && kernels >= THREAD_RUN * (turns + 1) &&
				    4 * backward >= kernels && 6 * backward <= 5 * kernels;
}

/* The most kernels that lie between a backward pass and a copy which a forward pass follows. */
static int count_update_kernels(const struct loop *loop, struct stretch sample)
{
	const struct past_item *lap = loop->index->history->past.items + sample.from;
	size_t length = stretch_length(sample);
	int most = -1, kernels = -1, before_copy = -1;

	for (size_t i = 0; i < 2 * length; i++) {
		const struct past_item *item = &lap[i % length];

		if (kind_computes(item->kind) && item->thread == loop->backward_thread) {
			most = MAX(most, before_copy);
			kernels = 0;
			before_copy = -1;
		} else if (kernels >= 0 && kind_computes(item->kind)) {
			kernels++;
		} else if (kind_copies(item->kind) && before_copy < 0) {
			before_copy = kernels;
		}
	}
	/* A copy that late is the labels', or a part of the model. */
	return 3 * most > (int)length ? -1 : most;
}

/* The fewest in any lap, since some laps of a micro-batch loop hold the optimizer. */
static int fewest_update_kernels(const struct loop *loop)
{
	int fewest = -1;

	for (size_t i = 0; loop->has_backward_thread && i < MIN(loop->sample_count, 6); i++) {
		int kernels = count_update_kernels(loop, loop->samples[i]);

		if (kernels >= 0 && (fewest < 0 || kernels < fewest))
			fewest = kernels;
	}
	return fewest;
}

int loop_outline(struct loop *loop, const struct sign_index *index, const struct rhythm *rhythm)
{
	loop->index = index;
	loop->rhythm = *rhythm;
	take_samples(loop);
	VEC_FOR(seen, index->signs)
		if (is_landmark(loop, seen) && VEC_PUSH(loop->landmarks, seen))
			return -ENOMEM;
	return 0;
}

int loop_describe(struct loop *loop)
{
	loop->usual = calloc(loop->index->history->symbols.count, sizeof(*loop->usual));
	if (!loop->usual || find_usual_symbols(loop))
		return -ENOMEM;
	sum_up_usual_symbols(loop);
	for (size_t at = loop->model.from; at < loop->model.to; at++)
		loop->computes |= kind_computes(loop->index->history->past.items[at].kind);
	loop->pauses = loop_has_pause(loop);
	find_backward_thread(loop);
	loop->update_kernels = fewest_update_kernels(loop);
	return 0;
}

void loop_free(struct loop *loop)
{
	VEC_FREE(loop->landmarks);
	free(loop->usual);
	loop->usual = NULL;
}

double loop_coverage(const struct loop *loop)
{
	const struct rhythm *rhythm = &loop->rhythm;

	return MAX((double)rhythm->even_items / (double)stretch_length(rhythm->span),
		   rhythm->even_ns / MAX(history_duration(loop->index->history, rhythm->span), 1));
}

int loop_compare_lap(const struct loop *loop, struct stretch lap, struct lap_difference *difference)
{
	const struct history *history = loop->index->history;
	uint32_t *counts = calloc(history->symbols.count, sizeof(*counts));
	double kernel_share = 1 / (double)MAX(loop->usual_kernels, 1);

	if (!counts)
		return -ENOMEM;
	*difference = (struct lap_difference){ 0 };
	for (size_t at = lap.from; at < lap.to; at++)
		counts[history->past.items[at].symbol]++;
	for (size_t i = 0; i < history->symbols.count; i++) {
		uint8_t kind = history->symbols.items[i].kind;
		double more = (double)counts[i] - loop->usual[i];

		difference->new_waits += kind_waits(kind) ? more : 0;
		difference->new_copies += kind_copies(kind) ? more : 0;
		if (!kind_computes(kind))
			continue;
		difference->kernel_change += more;
		if (!loop->usual[i]) {
			difference->new_kernels += more;
			difference->new_repeats += more >= LAYERED_REPEATS ? more : 0;
		} else if (!counts[i]) {
			difference->missing += kernel_share;
		} else if (more > 0.75) {
			difference->repeated += kernel_share;
			difference->surplus += more / (double)loop->rhythm.length;
		}
	}
	free(counts);
	return 0;
}
