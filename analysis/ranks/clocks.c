#include "analysis/ranks/clocks.h"

#include <math.h>

/* A fit is judged by the longest gap of each of this many parts of the first's run. */
#define LANDMARKS 64
#define TOLERATED_BLURS 1.5
#define FEWEST_LANDMARKS 3
/* Offsets that one landmark may propose. */
#define MAX_CANDIDATES 4096

struct pairing {
	const struct progress *first, *second;
	uint64_t tolerance_ns;
	const struct beat *landmarks[LANDMARKS];
	size_t count;
};

enum recurrence {
	UNSEEN,
	MATCHES,
	MISSES
};

static uint64_t gap_of(const struct beat *beat)
{
	return beat->since_ns ? beat->time_ns - beat->since_ns : 0;
}

static uint64_t distance(uint64_t a, uint64_t b)
{
	return MAX(a, b) - MIN(a, b);
}

static uint64_t tolerance_of(const struct progress *first, const struct progress *second)
{
	return (uint64_t)(TOLERATED_BLURS * (first->blur_ns + second->blur_ns));
}

/* A shorter gap could fit anywhere. */
static bool is_telling(const struct beat *beat, uint64_t tolerance_ns)
{
	return gap_of(beat) > 2 * tolerance_ns;
}

static void pair(struct pairing *pairing, const struct progress *first,
		 const struct progress *second)
{
	size_t beats = first->beats.count;

	*pairing = (struct pairing){ first, second, .tolerance_ns = tolerance_of(first, second) };
	for (size_t part = 0; part < LANDMARKS; part++) {
		const struct beat *longest = NULL;

		for (size_t i = beats * part / LANDMARKS; i < beats * (part + 1) / LANDMARKS; i++) {
			if (!longest || gap_of(&first->beats.items[i]) > gap_of(longest))
				longest = &first->beats.items[i];
		}
		if (longest && is_telling(longest, pairing->tolerance_ns))
			pairing->landmarks[pairing->count++] = longest;
	}
}

/* The second's gap around the middle of the landmark must be the same gap. */
static enum recurrence recurs(const struct beat *landmark, const struct progress *second,
			      int64_t offset_ns, uint64_t tolerance_ns)
{
	struct interval gap = interval_shifted(
		(struct interval){ landmark->since_ns, landmark->time_ns }, offset_ns);
	size_t next = VEC_COUNT_UNTIL(second->beats, time_ns,
				      gap.start_ns + (gap.end_ns - gap.start_ns) / 2);
	const struct beat *beat = next < second->beats.count ? &second->beats.items[next] : NULL;

	if (!beat || !beat->since_ns)
		return UNSEEN;
	return distance(beat->since_ns, gap.start_ns) <= tolerance_ns &&
			       distance(beat->time_ns, gap.end_ns) <= tolerance_ns
		       ? MATCHES
		       : MISSES;
}

static struct fit try_offset(const struct pairing *pairing, int64_t offset_ns)
{
	struct fit fit = { .offset_ns = offset_ns };

	for (size_t i = 0; i < pairing->count; i++) {
		const struct beat *landmark = pairing->landmarks[i];
		double weight = (double)gap_of(landmark) * (double)gap_of(landmark);
		enum recurrence found =
			recurs(landmark, pairing->second, offset_ns, pairing->tolerance_ns);

		fit.matches += found == MATCHES;
		fit.misses += found == MISSES;
		fit.match_weight += found == MATCHES ? weight : 0;
		fit.miss_weight += found == MISSES ? weight : 0;
	}
	return fit;
}

struct fit clocks_try(const struct progress *first, const struct progress *second,
		      int64_t offset_ns)
{
	struct pairing pairing;

	pair(&pairing, first, second);
	return try_offset(&pairing, offset_ns);
}

static double merit(const struct fit *fit)
{
	return fit_holds(fit) ? fit->match_weight - fit->miss_weight : -INFINITY;
}

/* Tries to lay the landmark on each gap of the second that is as long. */
static void try_landmark(const struct pairing *pairing, const struct beat *landmark,
			 struct fit *best)
{
	size_t tried = 0;

	VEC_FOR(beat, pairing->second->beats) {
		struct fit fit;

		if (distance(gap_of(beat), gap_of(landmark)) > pairing->tolerance_ns)
			continue;
		if (tried++ == MAX_CANDIDATES)
			return;
		/* The gap's two ends give two readings. */
		fit = try_offset(pairing, ((int64_t)(beat->time_ns - landmark->time_ns) +
					   (int64_t)(beat->since_ns - landmark->since_ns)) /
						  2);
		if (merit(&fit) > merit(best))
			*best = fit;
	}
}

struct fit clocks_search(const struct progress *first, const struct progress *second,
			 int64_t hint_ns)
{
	struct fit best = { 0 }, hinted;
	struct pairing pairing;
	size_t longest = 0;

	pair(&pairing, first, second);
	if (pairing.count < FEWEST_LANDMARKS)
		return best;
	for (size_t i = 0; i < pairing.count; i++) {
		if (gap_of(pairing.landmarks[i]) > gap_of(pairing.landmarks[longest]))
			longest = i;
	}
	/* The two may overlap only at one end, and the rarest gap may lie outside. */
	try_landmark(&pairing, pairing.landmarks[longest], &best);
	for (size_t i = 0; i < 3; i++)
		try_landmark(&pairing, pairing.landmarks[(pairing.count - 1) * i / 2], &best);
	hinted = try_offset(&pairing, hint_ns);
	return merit(&hinted) > merit(&best) / 2 && hinted.miss_weight <= best.miss_weight ? hinted
											   : best;
}

bool fit_holds(const struct fit *fit)
{
	return fit->matches >= FEWEST_LANDMARKS && fit->matches >= 2 * fit->misses &&
	       fit->match_weight >= 2 * fit->miss_weight;
}

bool fit_fails(const struct fit *fit)
{
	return fit->misses >= FEWEST_LANDMARKS && fit->misses > 2 * fit->matches;
}

bool clocks_disagree(const struct progress *first, const struct progress *second, int64_t offset_ns,
		     uint64_t time_ns)
{
	size_t next = VEC_COUNT_UNTIL(first->beats, time_ns, time_ns);
	uint64_t tolerance_ns = tolerance_of(first, second);
	const struct beat *beat = next < first->beats.count ? &first->beats.items[next] : NULL;

	if (!beat || !beat->since_ns)
		return true;
	return is_telling(beat, tolerance_ns) &&
	       recurs(beat, second, offset_ns, 2 * tolerance_ns) != MATCHES;
}
