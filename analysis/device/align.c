#include "analysis/device/align.h"

#include "analysis/support/map.h"

/* So many items may be missing on either side without the place being in doubt. */
#define NEAR 8
#define CONVINCING_RUN 4
/* Anywhere else, a shorter one may agree by chance. */
#define TELLING_RUN 16
/* For each item of the model. One token over and over would take its square. */
#define MOST_COMPARISONS 256

struct aligning {
	const struct reference *model;
	const token_list *tokens;
	struct map first_place; /* by token; each is 1 + the place */
	uint32_t *next_place; /* with the same token */
};

struct match {
	size_t item, place;
	size_t ahead, behind; /* how many agree, from there on and before it */
	bool is_doubtful;
};

static size_t run_ahead(const struct aligning *aligning, size_t item, size_t place)
{
	const token_list *model = &aligning->model->tokens, *tokens = aligning->tokens;
	size_t most = MIN(model->count, tokens->count - MIN(item, tokens->count)), run = 0;

	for (; run < most; run++, place++) {
		if (place >= model->count && !aligning->model->is_cyclic)
			break;
		place = place < model->count ? place : place % model->count;
		if (model->items[place] != tokens->items[item + run])
			break;
	}
	return run;
}

static size_t run_behind(const struct aligning *aligning, size_t item, size_t place)
{
	const token_list *model = &aligning->model->tokens;
	size_t most = MIN(aligning->model->is_cyclic ? model->count : place, item), run = 0;

	for (; run < most; run++) {
		place = (place ?: model->count) - 1;
		if (model->items[place] != aligning->tokens->items[item - 1 - run])
			break;
	}
	return run;
}

static struct match match_anywhere(const struct aligning *aligning, size_t item)
{
	size_t left = MOST_COMPARISONS * aligning->model->tokens.count;
	struct match best = { .item = item };

	for (uint32_t at = map_get(&aligning->first_place, aligning->tokens->items[item]); at;
	     at = aligning->next_place[at - 1]) {
		struct match match = { item, at - 1, run_ahead(aligning, item, at - 1),
				       run_behind(aligning, item, at - 1), false };
		size_t length = match.ahead + match.behind;

		if (length == best.ahead + best.behind)
			match.is_doubtful = best.is_doubtful ||
					    match.place - best.place < aligning->model->period;
		if (length >= best.ahead + best.behind)
			best = match;
		if (length >= left) {
			best.is_doubtful = true;
			break;
		}
		left -= length;
	}
	best.is_doubtful |=
		best.ahead + best.behind <
		MIN(TELLING_RUN, MIN(aligning->model->tokens.count, aligning->tokens->count) / 2);
	return best;
}

/* Counts on from the start of a step, if that fits as well as `best`. */
static struct match match_by_start(const struct aligning *aligning, struct match best)
{
	const struct reference *model = aligning->model;
	size_t length = model->step_length, start = model->starts.items[0], place;
	struct match match;

	VEC_FOR(each, model->starts)
		start = *each <= best.item ? *each : start;
	place = model->tokens.count - length + (best.item + length - start % length) % length;
	match = (struct match){ best.item, place, run_ahead(aligning, best.item, place),
				run_behind(aligning, best.item, place), false };
	return match.ahead + match.behind >= MAX(best.ahead + best.behind, length) ? match : best;
}

static struct match match_nearby(const struct aligning *aligning, size_t item, size_t place)
{
	for (size_t skipped = 1; skipped <= NEAR; skipped++) {
		for (size_t items = 0; items <= skipped; items++) {
			struct match match = { item + items, .place = place + skipped - items };

			match.ahead = run_ahead(aligning, match.item, match.place);
			if (match.ahead >= CONVINCING_RUN)
				return match;
		}
	}
	return (struct match){ 0 };
}

static int index_model(struct aligning *aligning)
{
	const token_list *model = &aligning->model->tokens;

	aligning->next_place = calloc(model->count + 1, sizeof(uint32_t));
	if (!aligning->next_place)
		return -ENOMEM;
	for (size_t place = model->count; place--;) {
		uint64_t *first = map_insert(&aligning->first_place, model->items[place]);

		if (!first)
			return -ENOMEM;
		aligning->next_place[place] = *first;
		*first = place + 1;
	}
	return 0;
}

static void follow(const struct aligning *aligning, uint32_t *places)
{
	size_t length = aligning->model->tokens.count, place = 0, agreed = 0;

	for (size_t item = 0; item < aligning->tokens->count;) {
		struct match match = { item, place,
				       .ahead = agreed ? run_ahead(aligning, item, place) : 0 };

		if (!match.ahead) {
			struct match far = match_anywhere(aligning, item);

			if (far.is_doubtful && aligning->model->starts.count &&
			    aligning->model->step_length)
				far = match_by_start(aligning, far);
			if (agreed)
				match = match_nearby(aligning, item, place);
			if (!match.ahead || far.ahead + far.behind > match.ahead + agreed) {
				match = far;
				agreed = far.ahead ? 0 : agreed;
			}
		}
		item = match.item + MAX(match.ahead, 1);
		if (!match.ahead || match.is_doubtful)
			continue;
		/* What came before may have been taken for another layer. */
		for (size_t i = 0; i < match.behind + match.ahead; i++)
			places[match.item - match.behind + i] =
				1 + (match.place + length - match.behind + i) % length;
		place = match.place + match.ahead;
		agreed = MIN(agreed + match.behind + match.ahead, length);
	}
}

int align(const struct reference *model, const token_list *tokens, uint32_t *places)
{
	struct aligning aligning = { model, .tokens = tokens };
	int err = index_model(&aligning);

	memset(places, 0, tokens->count * sizeof(*places));
	if (!err && model->tokens.count)
		follow(&aligning, places);
	map_free(&aligning.first_place);
	free(aligning.next_place);
	return err;
}
