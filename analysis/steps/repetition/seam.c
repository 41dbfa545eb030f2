#include "analysis/steps/repetition/seam.h"

#include <math.h>

#define GAP_SAMPLES 9
#define NEAR 16 /* items */
#define OPENING_ITEMS 8
#define AFTER_WAIT_FACTOR 4

/*
 * What speaks for a place. A long gap alone scores less than GAP_SCORE, since compiling or
 * planning a kernel can stall the middle of every step for longer than its input does.
 */
#define GAP_SCORE 6.0
#define WAIT_SCORE 2.5
#define COPY_SCORE 2.0
#define LANDMARK_SCORE 1.0
#define OPENING_SCORE 0.5
#define THREAD_SCORE 2.0
#define NAME_SCORE 8.0
#define TOLD_SCORE 4.0

/* The place before one item of the model lap. */
struct place {
	const struct sightings *landmark; /* the most trusted one at that item, or NULL */
	double gap_ns; /* the median over several laps */
	double score;
};

struct ring {
	const struct loop *step;
	const struct past_item *items;
	struct place *places;
	size_t length;
};

static size_t ring_add(const struct ring *ring, size_t place, size_t distance)
{
	return (place + distance) % ring->length;
}

static size_t ring_back(const struct ring *ring, size_t place, size_t distance)
{
	return (place + ring->length - distance % ring->length) % ring->length;
}

static void mark_landmarks(struct ring *ring)
{
	size_t from = ring->step->model.from;

	VEC_FOR(landmark, ring->step->landmarks) {
		const struct sightings *seen = *landmark;
		struct place *place = &ring->places[seen->at[sightings_before(seen, from)] - from];

		if (!place->landmark || seen->sign.type < place->landmark->sign.type)
			place->landmark = seen;
	}
}

/* Laps differ in length, so they are lined up again at every landmark. */
static void measure_gaps(struct ring *ring)
{
	const struct loop *step = ring->step;
	const struct past_item *past = step->index->history->past.items;
	size_t laps = MIN(step->sample_count, GAP_SAMPLES), cursors[GAP_SAMPLES];

	for (size_t lap = 0; lap < laps; lap++)
		cursors[lap] = step->samples[lap].from;
	for (size_t i = 0; i < ring->length; i++) {
		const struct sightings *landmark = ring->places[i].landmark;
		double gaps[GAP_SAMPLES];

		for (size_t lap = 0; lap < laps; lap++) {
			struct stretch sample = step->samples[lap];

			if (landmark && sightings_within(landmark, sample) == 1)
				cursors[lap] =
					landmark->at[sightings_before(landmark, sample.from)];
			/* Nothing is known of the gap before the very first item, so the next lap's
			 * stands in. */
			gaps[lap] =
				past[cursors[lap] ? MIN(cursors[lap], sample.to - 1) : sample.to]
					.gap_ns;
			cursors[lap]++;
		}
		ring->places[i].gap_ns = median_of(gaps, laps);
	}
}

static void score_gaps_and_landmarks(struct ring *ring)
{
	double usual_ns = MAX(ring->step->index->usual_gap_ns, 1e3);
	size_t since_landmark = NEAR + 1;

	for (size_t i = 0; i < 2 * ring->length; i++) {
		struct place *place = &ring->places[i % ring->length];
		double doublings = log2(1 + place->gap_ns / usual_ns);

		since_landmark = place->landmark ? 0 : since_landmark + 1;
		place->score = GAP_SCORE * doublings / (doublings + 4) +
			       (since_landmark <= NEAR ? LANDMARK_SCORE : 0);
	}
}

static double claim_in_run(const struct ring *ring, size_t place)
{
	bool after_wait = kind_waits(ring->items[ring_back(ring, place, 1)].kind);
	double claim = (ring->places[place].gap_ns + 1e3) * (after_wait ? AFTER_WAIT_FACTOR : 1);

	/* A copy that nobody waits for brings input. */
	if (after_wait && kind_copies(ring->items[place].kind) &&
	    kind_computes(ring->items[ring_add(ring, place, 1)].kind))
		claim *= AFTER_WAIT_FACTOR * AFTER_WAIT_FACTOR;
	/*
	 * The time before a sync is mostly the device's, whether or not that was seen. But
	 * torch_npu also syncs before it copies a step's input, just after the wait for that input.
	 */
	if (ring->items[place].kind != STEP_ITEM_SYNC || after_wait ||
	    ring->items[ring_add(ring, place, 1)].kind == STEP_ITEM_BLOCKING_COPY)
		return claim;
	return claim / 1e3;
}

/*
 * Between two kernels may lie a step's last copy and sync, and the next one's input copy. Only
 * the longest gap among them can be the seam.
 */
static void score_run(struct ring *ring, size_t first)
{
	size_t best = first, length = 0;
	bool waits = false, copies = false;

	for (; !kind_computes(ring->items[ring_add(ring, first, length)].kind) &&
	       length < ring->length;
	     length++) {
		size_t after = ring_add(ring, first, length + 1);
		uint8_t kind = ring->items[ring_add(ring, first, length)].kind;

		waits |= kind_waits(kind);
		copies |= kind_copies(kind);
		if (claim_in_run(ring, after) > claim_in_run(ring, best))
			best = after;
	}
	for (size_t i = 0; i <= length; i++)
		if (ring_add(ring, first, i) != best)
			ring->places[ring_add(ring, first, i)].score = -NAME_SCORE;
	ring->places[best].score += (waits ? WAIT_SCORE : 0) + (copies ? COPY_SCORE : 0);
}

static void score_runs(struct ring *ring)
{
	for (size_t i = 0; i < ring->length; i++)
		if (!kind_computes(ring->items[i].kind) &&
		    kind_computes(ring->items[ring_back(ring, i, 1)].kind))
			score_run(ring, i);
}

static bool is_backward(const struct ring *ring, size_t place)
{
	return kind_computes(ring->items[place].kind) &&
	       ring->items[place].thread == ring->step->backward_thread;
}

/* After a backward pass comes the optimizer, then the seam, then a longer forward pass. */
static void score_threads(struct ring *ring)
{
	for (size_t i = 0; i < ring->length; i++) {
		size_t turn = 0;

		if (is_backward(ring, i))
			ring->places[i].score -= THREAD_SCORE;
		if (is_backward(ring, i) || !is_backward(ring, ring_back(ring, i, 1)))
			continue;
		while (!is_backward(ring, ring_add(ring, i, turn)))
			turn++;
		for (size_t j = 1; turn >= NEAR / 2 && j < turn * 3 / 4; j++)
			ring->places[ring_add(ring, i, j)].score += THREAD_SCORE;
	}
}

static bool plays(const struct ring *ring, size_t place, enum op_role role)
{
	return history_role(ring->step->index->history, ring->items[place].symbol) == role;
}

/* The longest stretch without a role: its first place, and its length. */
static size_t longest_without(const struct ring *ring, enum op_role role, size_t *longest)
{
	size_t best = 0, length = 0;

	*longest = 0;
	for (size_t i = 0; i < 2 * ring->length; i++) {
		length = plays(ring, i % ring->length, role) ? 0 : length + 1;
		if (length > *longest) {
			*longest = length;
			best = (i + 1 - length) % ring->length;
		}
	}
	*longest = MIN(*longest, ring->length - 1);
	return best;
}

/* Favours the places from the end of a step's closing work up to the next one's opening. */
static void score_closing_name(struct ring *ring, enum op_role role)
{
	size_t length, first = longest_without(ring, role, &length);
	size_t reach = MIN(length / 2, MAX(2 * NEAR, length / 4));

	ring->places[first].score += LANDMARK_SCORE;
	for (size_t i = 0; i <= length; i++) {
		size_t place = ring_add(ring, first, i);

		ring->places[place].score += NAME_SCORE;
		/* Where the framework told of its optimizer, the next batch has then been uploaded.
		 */
		if (plays(ring, place, ROLE_EMBEDDING) ||
		    (ring->step->optimizer_at && i && kind_computes(ring->items[place].kind) &&
		     ring->items[ring_back(ring, place, 1)].kind == STEP_ITEM_TRANSFER) ||
		    (i >= reach && !ring->step->has_role[ROLE_EMBEDDING] &&
		     kind_computes(ring->items[place].kind)))
			break;
	}
}

static void score_names(struct ring *ring)
{
	const bool *has_role = ring->step->has_role;
	size_t length, first;

	if (has_role[ROLE_OPTIMIZER]) {
		score_closing_name(ring, ROLE_OPTIMIZER);
	} else if (has_role[ROLE_SAMPLING] && !has_role[ROLE_BACKWARD]) {
		score_closing_name(ring, ROLE_SAMPLING);
	} else if (has_role[ROLE_EMBEDDING]) {
		first = longest_without(ring, ROLE_EMBEDDING, &length);
		for (size_t i = 0; i <= MIN(NEAR, length / 2); i++)
			ring->places[ring_add(ring, first, length - i)].score += NAME_SCORE / 2;
	}
}

/* The optimizer's tasks may trail its cue by some way, so the nearer a place after it, the better.
 */
static void score_cue(struct ring *ring)
{
	for (size_t i = 0; i < ring->length; i++)
		ring->places[ring_add(ring, ring->step->optimizer_at, i)].score +=
			TOLD_SCORE * (1 - (double)i / (double)ring->length);
}

/* A job that was watched from its start opens with a step's first item. */
static void score_opening(struct ring *ring)
{
	const struct history *history = ring->step->index->history;
	size_t first = ring->step->rhythm.seen->at[0];

	if (history->dropped || first > ring->length || history->past.count < OPENING_ITEMS)
		return;
	for (size_t i = 0; i < OPENING_ITEMS; i++)
		if (history->past.items[i].symbol !=
		    ring->items[ring_add(ring, ring_back(ring, 0, first), i)].symbol)
			return;
	ring->places[ring_back(ring, 0, first)].score += OPENING_SCORE;
}

static size_t best_place(struct ring *ring)
{
	size_t best = 0;

	score_gaps_and_landmarks(ring);
	score_runs(ring);
	if (ring->step->has_backward_thread)
		score_threads(ring);
	/* Names that cycle many times within a step say nothing of its end. */
	if (ring->step->landmarks.count > 3)
		score_names(ring);
	if (ring->step->optimizer_at && !ring->step->has_role[ROLE_OPTIMIZER])
		score_cue(ring);
	score_opening(ring);
	for (size_t i = 1; i < ring->length; i++)
		if (ring->places[i].score > ring->places[best].score)
			best = i;
	return best;
}

/* Kernels are the better guides: an evaluation shares a step's last sync but not its optimizer. */
static void pick_guides(const struct ring *ring, size_t cut, struct seam *seam)
{
	size_t reach = MIN(ring->length / 2 + 1, MAX(4 * NEAR, ring->length / 8));

	for (size_t distance = 1; distance <= reach && seam->guide_count < SEAM_GUIDES;
	     distance++) {
		size_t place = ring_back(ring, cut, distance);
		const struct sightings *landmark = ring->places[place].landmark;

		if (landmark && kind_computes(ring->items[place].kind) &&
		    ring->step->usual_kernels > 1 &&
		    kind_computes(
			    ring->items[ring_back(ring, place, landmark->sign.type != SIGN_SYMBOL)]
				    .kind))
			seam->guides[seam->guide_count++] =
				(struct guide){ landmark->sign, distance };
	}
	for (size_t i = 1; i <= ring->length && !seam->guide_count; i++) {
		/* The item before the seam, the one after it, and then ever earlier ones. */
		size_t distance = i <= 2 ? 2 - i : i - 1;
		const struct sightings *landmark =
			ring->places[ring_back(ring, cut, distance)].landmark;

		if (landmark)
			seam->guides[seam->guide_count++] =
				(struct guide){ landmark->sign, distance };
	}
}

static size_t length_spread(const struct loop *step)
{
	size_t spread = 0, usual = step->rhythm.length;

	for (size_t i = 0; i < step->sample_count; i++) {
		size_t length = stretch_length(step->samples[i]);

		spread = MAX(spread, MAX(length, usual) - MIN(length, usual));
	}
	return spread;
}

int seam_place(const struct loop *step, struct seam *seam)
{
	struct ring ring = {
		.step = step,
		.items = step->index->history->past.items + step->model.from,
		.length = stretch_length(step->model),
	};
	bool by_pause = step->rhythm.seen->sign.type == SIGN_PAUSE && !step->landmarks.count;
	size_t cut;

	ring.places = calloc(ring.length, sizeof(*ring.places));
	if (!ring.places)
		return -ENOMEM;
	mark_landmarks(&ring);
	measure_gaps(&ring);
	cut = by_pause ? 0 : best_place(&ring);
	*seam = (struct seam){
		.last_symbol = ring.items[ring_back(&ring, cut, 1)].symbol,
		.first_symbol = ring.items[cut].symbol,
		.second_symbol = ring.items[ring_add(&ring, cut, 1)].symbol,
		.length = ring.length,
		.spread = length_spread(step),
		.computes = step->computes,
		.rigid = rhythm_is_rigid(&step->rhythm),
		.period_ns = rhythm_period_ns(&step->rhythm),
		.opening_gap_ns = ring.places[cut].gap_ns,
	};
	if (by_pause)
		seam->guides[seam->guide_count++] = (struct guide){ step->rhythm.seen->sign, 0 };
	else
		pick_guides(&ring, cut, seam);
	free(ring.places);
	return 0;
}
