#include "analysis/steps/repetition/told.h"

#include <math.h>

#define COMPARED_CUES 64
#define MOST_SOURCES 16
#define FEWEST_LAPS 2
/* The queue between the two threads makes the count of items waver. */
#define TOLERANCE 0.25
#define SHORTEST_STEP 4

static bool is_within(const struct history *history, const struct cue *cue, struct stretch stretch)
{
	return cue->item >= history->dropped + stretch.from &&
	       cue->item <= history->dropped + stretch.to;
}

static struct told measure(const struct history *history, struct stretch window, uint32_t source)
{
	struct told told = { .source = source };
	double laps[COMPARED_CUES], median;
	size_t count = 0, even = 0;
	const struct cue *later = NULL;

	for (size_t i = history->cues.count; i-- && count < COMPARED_CUES;) {
		const struct cue *cue = &history->cues.items[i];

		if (cue->source != source || !is_within(history, cue, window))
			continue;
		if (later)
			laps[count++] = (double)(later->item - cue->item);
		later = cue;
	}
	if (count < FEWEST_LAPS) {
		told.awaits_optimizer = later && source == CUE_OF_OPTIMIZER;
		return told;
	}
	median = median_of(laps, count);
	for (size_t i = 0; i < count; i++)
		even += fabs(laps[i] - median) <= TOLERANCE * median;
	told.length = 3 * even >= 2 * count && median >= SHORTEST_STEP ? (size_t)median : 0;
	return told;
}

/* An engine may sync in each layer too, so the rarest of its syncs is the step's. */
struct told told_find(const struct history *history, struct stretch window)
{
	struct told best = measure(history, window, CUE_OF_OPTIMIZER);
	uint32_t sources[MOST_SOURCES];
	size_t count = 0;

	if (best.length || best.awaits_optimizer)
		return best;
	for (size_t i = history->cues.count; i-- && count < MOST_SOURCES;) {
		size_t known = 0;

		sources[count] = history->cues.items[i].source;
		while (sources[known] != sources[count])
			known++;
		count += known == count;
	}
	while (count--) {
		struct told told = measure(history, window, sources[count]);

		best = told.length > best.length ? told : best;
	}
	return best;
}

bool told_is_like(size_t told, size_t length)
{
	return told && fabs((double)length - (double)told) <= TOLERANCE * (double)told;
}

bool told_fits(const struct told *told, const struct loop *loop)
{
	return told_is_like(told->length, loop->rhythm.length);
}

size_t told_place(const struct told *told, const struct history *history, struct stretch lap)
{
	VEC_FOR(cue, history->cues) {
		if (cue->source == told->source && is_within(history, cue, lap))
			return cue->item - history->dropped - lap.from;
	}
	return SIZE_MAX;
}
