/* How evenly a sign comes round. A lap is the stretch from one of its sightings to the next. */
#pragma once

#include "analysis/steps/repetition/signs.h"

struct rhythm {
	const struct sightings *seen;
	size_t length; /* of the median lap, in items. Laps near it are even */
	size_t even_laps, exact_laps;
	size_t even_items;
	double even_ns;
	double evidence; /* log odds of these laps, against a sign that shows at random */
	bool ongoing; /* the sign has not stayed away for two laps before the window's end */
	struct stretch span; /* from the first even lap to the last */
};

/* Returns false for a sign that is too rare or too uneven to mark a period. */
bool rhythm_measure(const struct sign_index *index, const struct sightings *seen,
		    struct rhythm *rhythm);
bool rhythm_is_even(const struct rhythm *rhythm, struct stretch lap);

/* Most laps have the very same length. */
static inline bool rhythm_is_rigid(const struct rhythm *rhythm)
{
	return rhythm->exact_laps >= 2 && 3 * rhythm->exact_laps >= 2 * rhythm->even_laps;
}

/* The span, with the partial laps at its two ends. */
static inline struct stretch rhythm_reach(const struct rhythm *rhythm)
{
	size_t lap = rhythm->length + rhythm->length / 3;

	return (struct stretch){ rhythm->span.from - MIN(lap, rhythm->span.from),
				 rhythm->span.to + lap };
}

static inline double rhythm_period_ns(const struct rhythm *rhythm)
{
	return rhythm->even_ns / (double)rhythm->even_laps;
}
