/* A sign is something to recognise at an item. One that shows once a step is a landmark. */
#pragma once

#include "analysis/steps/repetition/history.h"

/* In order of trust. */
enum sign_type {
	SIGN_SYMBOL,
	SIGN_PAIR, /* the symbol, after a given other one or after a change of thread */
	SIGN_RUN, /* a sync or a copy, a given number of items after the one before */
	SIGN_PAUSE, /* any item after a host gap of a given length or more */
};

#define SIGN_TYPES (SIGN_PAUSE + 1)

struct sign {
	enum sign_type type;
	uint32_t symbol;
	uint64_t detail;
};

/* A sign and the positions at which it shows, in order. */
struct sightings {
	struct sign sign;
	uint32_t *at;
	size_t count;
};

struct sign_index {
	const struct history *history;
	struct stretch window;
	VEC(struct sightings) signs;
	uint32_t *positions; /* the storage of every `at` */
	double usual_gap_ns;
};

bool sign_shows(const struct history *history, const struct sign *sign, size_t at);

/* Fills a zeroed index. The caller frees it, after a failure too. */
int sign_index_build(struct sign_index *index, const struct history *history,
		     struct stretch window);
void sign_index_free(struct sign_index *index);

/* How many sightings lie before a position. */
size_t sightings_before(const struct sightings *seen, size_t position);

/* The stretch from one sighting to the next. */
static inline struct stretch sightings_lap(const struct sightings *seen, size_t lap)
{
	return (struct stretch){ seen->at[lap], seen->at[lap + 1] };
}

static inline size_t sightings_within(const struct sightings *seen, struct stretch stretch)
{
	return sightings_before(seen, stretch.to) - sightings_before(seen, stretch.from);
}
