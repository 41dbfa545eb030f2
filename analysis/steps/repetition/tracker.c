#include "analysis/steps/repetition/tracker.h"

#define SLACK 6 /* items by which losses and other streams may shift a seam */

enum outcome {
	NO_CUT,
	CUT,
	NEEDS_MORE
};

struct view {
	const struct seam *seam;
	const struct history *history;
	size_t end;
	enum tracker_horizon horizon;
};

/* 2 if a cut has the seam's symbols on both sides, 1 if it ends a step at least, else 0. */
static int fit(const struct view *view, size_t cut)
{
	const struct past_item *past = view->history->past.items;

	if (!cut || cut > view->end || past[cut - 1].symbol != view->seam->last_symbol)
		return 0;
	if (cut == view->end)
		return 1;
	if (past[cut].symbol == view->seam->first_symbol)
		return 2;
	return past[cut].symbol != view->seam->last_symbol || kind_waits(past[cut].kind);
}

/* The best fitting cut from `least` on, and of those the nearest to the expected one. */
static int best_fit(const struct view *view, size_t least, size_t expected, size_t slack,
		    size_t *cut)
{
	int best = fit(view, expected);

	*cut = expected;
	for (size_t off = 1; off <= slack && best < 2; off++) {
		size_t tries[] = { expected + off, expected >= least + off ? expected - off : 0 };

		for (size_t i = 0; i < ARRAY_SIZE(tries); i++) {
			if (fit(view, tries[i]) > best) {
				best = fit(view, tries[i]);
				*cut = tries[i];
			}
		}
	}
	return best;
}

/* One guide shows at `at`. A second guide or the seam's own symbols must bear it out. */
static enum outcome follow_guide(const struct view *view, size_t guide, size_t at, size_t *cut)
{
	const struct seam *seam = view->seam;
	size_t distance = seam->guides[guide].distance, votes = 1;
	size_t slack = MIN(SLACK + distance / 2, seam->length / 2), limit = at + distance + slack;
	int quality;

	for (size_t later = at + 1; guide && later < MIN(limit, view->end); later++) {
		for (size_t nearer = 0; nearer < guide; nearer++) {
			if (sign_shows(view->history, &seam->guides[nearer].sign, later)) {
				guide = nearer;
				at = later;
				votes++;
			}
		}
	}
	distance = seam->guides[guide].distance;
	if (!distance) {
		*cut = at;
		return CUT;
	}
	quality = fit(view, at + distance);
	if (limit >= view->end && quality < 2 && view->horizon != HORIZON_END &&
	    (view->horizon == HORIZON_BUSY || !quality))
		return NEEDS_MORE;
	if (quality) {
		*cut = at + distance;
		return CUT;
	}
	quality = best_fit(view, at + 1, at + distance, slack, cut);
	return *cut <= view->end && (quality || votes >= MIN(seam->guide_count, 2)) ? CUT : NO_CUT;
}

/* A pause shows at `at`. Stalls look the same, so the one nearest to a whole step wins. */
static enum outcome follow_pause(const struct view *view, size_t last_cut, size_t at, size_t *cut)
{
	const struct past_item *past = view->history->past.items;
	const struct seam *seam = view->seam;
	size_t due = last_cut + seam->length, slack = seam->length / (seam->rigid ? 4 : 2);

	*cut = at;
	if (at + slack < due && past[at].gap_ns < 0.75 * seam->opening_gap_ns)
		return NO_CUT;
	if (at >= due)
		return CUT;
	if (due + (seam->rigid ? 0 : slack) >= view->end && view->horizon != HORIZON_END)
		return NEEDS_MORE;
	if (seam->rigid && due < view->end &&
	    sign_shows(view->history, &seam->guides[0].sign, due)) {
		*cut = due;
		return CUT;
	}
	for (size_t later = at; later <= MIN(due, at + slack) && later < view->end; later++)
		if (past[later].gap_ns > past[*cut].gap_ns)
			*cut = later;
	return CUT;
}

static bool has_guide_symbol(const struct view *view, size_t cut)
{
	const struct guide *guide = &view->seam->guides[0];

	for (size_t at = cut - MIN(cut, guide->distance + SLACK); at <= cut; at++)
		if (view->history->past.items[at].symbol == guide->sign.symbol)
			return true;
	return false;
}

/* Two steps' worth of items between two cuts may mean that the guides between them were lost. */
static size_t mend_cut(const struct view *view, size_t last_cut, size_t cut)
{
	const struct seam *seam = view->seam;
	size_t slack = MIN(seam->spread + seam->length / 100 + 1, seam->length / 8), middle;

	if (cut + 2 * slack < last_cut + 2 * seam->length ||
	    cut > last_cut + 2 * (seam->length + slack))
		return cut;
	if (best_fit(view, last_cut + 1, last_cut + seam->length, slack, &middle) == 2 &&
	    seam->first_symbol != seam->last_symbol && has_guide_symbol(view, middle))
		return middle;
	if (seam->rigid && seam->guide_count == 1 && cut + 1 == last_cut + 2 * seam->length &&
	    seam->length > SLACK)
		return last_cut + seam->length - 1;
	return cut;
}

/* The first position from `at` on that has the symbol of some guide, or `end`. */
static size_t next_guide_symbol(const struct view *view, size_t at)
{
	const struct past_item *past = view->history->past.items;
	uint32_t symbols[SEAM_GUIDES];

	for (size_t i = 0; i < SEAM_GUIDES; i++)
		symbols[i] = view->seam->guides[i < view->seam->guide_count ? i : 0].sign.symbol;
	for (; at < view->end; at++) {
#pragma GCC unroll 3
		for (size_t i = 0; i < SEAM_GUIDES; i++) {
			if (past[at].symbol == symbols[i])
				return at;
		}
	}
	return at;
}

bool tracker_advance(struct tracker *tracker, const struct history *history, size_t end,
		     enum tracker_horizon horizon)
{
	const struct seam *seam = &tracker->seam;
	struct view view = { seam, history, end, horizon };
	bool by_pause = seam->guides[0].sign.type == SIGN_PAUSE;

	for (size_t at = tracker->next; at < end; at++) {
		if (!by_pause && !tracker->awaits_kernel &&
		    (at = next_guide_symbol(&view, at)) == end)
			break;
		tracker->awaits_kernel &= !kind_computes(history->past.items[at].kind);
		for (size_t i = 0; i < seam->guide_count && !tracker->awaits_kernel; i++) {
			const struct sign *sign = &seam->guides[i].sign;
			enum outcome outcome;
			size_t cut;

			if ((!by_pause && history->past.items[at].symbol != sign->symbol) ||
			    !sign_shows(history, sign, at))
				continue;
			outcome = by_pause ? follow_pause(&view, tracker->cut, at, &cut)
					   : follow_guide(&view, i, at, &cut);
			if (outcome == NEEDS_MORE) {
				tracker->next = at;
				return false;
			}
			if (outcome == CUT && cut > tracker->cut) {
				tracker->cut =
					tracker->has_cut ? mend_cut(&view, tracker->cut, cut) : cut;
				tracker->has_cut = true;
				tracker->awaits_kernel = seam->computes && seam->guides[0].distance;
				tracker->next = tracker->cut + !seam->guides[0].distance;
				return true;
			}
		}
	}
	tracker->next = MAX(tracker->next, end);
	/* A guide that opens the next step does not show after the last one. */
	if (!seam->guides[0].distance && horizon == HORIZON_END &&
	    end == tracker->cut + seam->length) {
		tracker->cut = end;
		return true;
	}
	return false;
}

static bool opens_step(const struct seam *seam, const struct past_item *first)
{
	return seam->guides[0].sign.type == SIGN_PAUSE ||
	       (first[0].symbol == seam->first_symbol &&
		(seam->length == 1 || first[1].symbol == seam->second_symbol));
}

bool tracker_find_opening(const struct tracker *tracker, const struct history *history, size_t from,
			  size_t *opening)
{
	const struct seam *seam = &tracker->seam;
	size_t room = tracker->cut - from;
	/* Where all kernels look the same, any item would pass for the first. */
	size_t slack = seam->rigid && seam->first_symbol == seam->second_symbol
			       ? 0
			       : MIN(2 * seam->spread + seam->length / 100, seam->length / 3);

	/* Where all steps are equally long, a shorter first one began before we looked. */
	if (!seam->spread && room < seam->length)
		return false;
	for (size_t off = 0; off <= slack; off++) {
		size_t lengths[] = { seam->length + off, seam->length - off };

		for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
			if (lengths[i] > room)
				continue;
			*opening = tracker->cut - lengths[i];
			if (opens_step(seam, &history->past.items[*opening]))
				return true;
		}
	}
	return false;
}
