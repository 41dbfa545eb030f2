#include "analysis/steps/repetition/patience.h"

#include "analysis/steps/repetition/clues.h"
#include "analysis/steps/repetition/told.h"

#define MAX_ACCUMULATION 32
#define MAX_LAYERS 128
#define LEAST_NS 1.1e9
#define FEW 3 /* sightings, which a rhythm needs */
#define LONG_PAUSE_LAPS 100

/* Watch for `laps`, but no less than `least_ns` and no more than `most_ns`. */
struct patience {
	size_t laps;
	double least_ns, most_ns;
};

static const struct patience named_step = { 2, 0, 0 };
static const struct patience whole_step = { 2, LEAST_NS, 0 };
static const struct patience drained_pass = { 22, LEAST_NS, 4e9 };
static const struct patience open_pass = { MAX_ACCUMULATION + 2, LEAST_NS, 5e9 };
static const struct patience backward_pass = { MAX_ACCUMULATION + 2, LEAST_NS, 60e9 };
static const struct patience layer = { MAX_LAYERS / 2, 3e9, 300e9 };
static const struct patience mixed_layers = { FEW * MAX_LAYERS, 3e9, 300e9 };
static const struct patience micro_batch = { FEW * MAX_ACCUMULATION + 4, LEAST_NS, 600e9 };
static const struct patience interrupted = { SIZE_MAX, 3e9, 300e9 };
static const struct patience part = { SIZE_MAX, LEAST_NS, 600e9 };

/* Whether a sync, a copy or a long pause has broken into the loop, too seldom to show a rhythm. */
static bool was_interrupted(const struct loop *loop)
{
	struct stretch since = { loop->rhythm.span.from + 1, loop->index->window.to };

	VEC_FOR(seen, loop->index->signs) {
		uint8_t kind = loop->index->history->symbols.items[seen->sign.symbol].kind;
		size_t count = sightings_within(seen, since);

		if (!count || count > FEW + 1)
			continue;
		if (seen->sign.type == SIGN_PAUSE
			    ? (double)seen->sign.detail >=
				      LONG_PAUSE_LAPS * rhythm_period_ns(&loop->rhythm)
			    : seen->sign.type == SIGN_SYMBOL &&
				      (kind_waits(kind) || kind_copies(kind)))
			return true;
	}
	return false;
}

static bool follows_other_work(const struct loop *loop)
{
	struct stretch window = loop->index->window;

	return rhythm_reach(&loop->rhythm).from > window.from + stretch_length(window) / 4;
}

static bool resembles_layer(const struct loop *loop)
{
	if (loop->layered || loop->usual_kernels == 1)
		return false;
	return follows_other_work(loop) ||
	       (loop->has_role[ROLE_ATTENTION] && !loop->copies && !loop->pauses &&
		loop->rhythm.length < 3 * loop->usual_kernels);
}

static const struct patience *patience_for(const struct loop *loop)
{
	if (loop->is_told)
		return clue_is_closed(loop) && loop->layered ? &named_step : &whole_step;
	if (!loop->has_role[ROLE_OPTIMIZER] &&
	    told_find(loop->index->history, loop->index->window).awaits_optimizer)
		return &part;
	if (!loop_is_pass(loop))
		return was_interrupted(loop) ? &interrupted : &layer;
	if (clue_is_closed(loop) && loop->layered)
		return &named_step;
	if (loop->has_role[ROLE_OPTIMIZER])
		return follows_other_work(loop) ? &drained_pass : &whole_step;
	if (clue_runs_backward(loop) && clue_window_has(loop->index, ROLE_OPTIMIZER))
		return &part;
	if (clue_lacks_update(loop))
		return &micro_batch;
	if (loop->layered && loop->update_kernels >= UPDATE_KERNELS)
		return &whole_step;
	if (!clue_is_closed(loop) && !loop->layered && !loop->copies && loop->usual_share < 0.7)
		return &mixed_layers;
	if (!clue_is_closed(loop) && resembles_layer(loop))
		return &layer;
	if (loop->has_role[ROLE_BACKWARD])
		return &backward_pass;
	return loop->waits || loop->pauses ? &drained_pass : &open_pass;
}

/* Returns 1 if a lap could be where a longer loop comes round, 0 or -ENOMEM. */
static int is_turn(const struct loop *loop, size_t lap)
{
	const struct sightings *seen = loop->rhythm.seen;
	bool open = lap + 1 == seen->count;
	struct stretch items = { seen->at[lap], open ? loop->index->window.to : seen->at[lap + 1] };
	struct lap_difference difference;

	if (loop_compare_lap(loop, items, &difference))
		return -ENOMEM;
	if (open)
		difference.kernel_change = difference.missing = 0;
	return clue_completes_laps(loop, &difference) ||
	       (!loop->layered && !loop->copies && difference.new_kernels >= UPDATE_KERNELS);
}

/* Returns 1 if a longer loop has shown a few times and is not yet overdue, 0 or -ENOMEM. */
static int awaits_outer_loop(const struct loop *loop)
{
	const struct sightings *seen = loop->rhythm.seen;
	size_t first = MAX(seen->count - MIN(seen->count, 2 * MAX_LAYERS),
			   sightings_before(seen, loop->rhythm.span.from));
	size_t due = loop->layered ? MAX_ACCUMULATION : MAX_LAYERS, turns = 0, last = 0;
	bool steady = true;

	for (size_t lap = first; lap < seen->count && turns <= 2 * FEW; lap++) {
		int turn = is_turn(loop, lap);

		if (turn < 0)
			return turn;
		/* One turn may straddle two laps. */
		if (!turn || (turns && lap == last + 1 && !loop->layered))
			continue;
		steady &= turns < 2 || (lap - last <= due + due / 8 && due <= lap - last + due / 8);
		if (turns++)
			due = lap - last;
		last = lap;
	}
	return turns && turns <= 2 * FEW && steady && seen->count <= last + due + FEW;
}

int patience_is_over(const struct loop *step)
{
	const struct rhythm *rhythm = &step->rhythm;
	const struct patience *patience = patience_for(step);
	int awaits;

	if (rhythm->even_ns < patience->least_ns ||
	    (rhythm->even_laps < patience->laps && rhythm->even_ns < patience->most_ns))
		return 0;
	/* A few even laps among uneven ones may be parts of one long step. */
	if (rhythm->even_laps < 2 * FEW && loop_coverage(step) < 0.8)
		return 0;
	if (patience == &named_step || patience == &whole_step || clue_is_closed(step))
		return 1;
	awaits = awaits_outer_loop(step);
	return awaits < 0 ? awaits : !awaits;
}
