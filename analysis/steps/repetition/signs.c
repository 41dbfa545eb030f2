#include "analysis/steps/repetition/signs.h"

#define GAP_SAMPLES 255
#define PAUSE_LEVELS 56
#define PAUSE_RATIO 1.3
#define SHORTEST_PAUSE_NS 50e3
#define NO_DETAIL UINT64_MAX

struct sighting {
	uint32_t sign, at;
};

/* The sign of one type that a symbol showed last, which is mostly the one that it shows next. */
struct recent_sign {
	uint64_t detail;
	uint32_t number; /* as in `numbers`; 0: none yet */
};

struct builder {
	struct sign_index *index;
	struct map numbers; /* a sign's hash to 1 + its index */
	struct recent_sign (*recent)[SIGN_TYPES]; /* by symbol */
	VEC(struct sighting) found;
};

static uint64_t pair_detail(const struct past_item *past, size_t at)
{
	bool handed_over;

	if (!at)
		return NO_DETAIL;
	handed_over = past[at - 1].thread != past[at].thread;
	if (handed_over)
		return key_pair(past[at].thread + 1, past[at - 1].symbol);
	return past[at - 1].symbol == past[at].symbol ? NO_DETAIL : past[at - 1].symbol;
}

static bool ends_run(uint8_t kind)
{
	return kind_waits(kind) || kind_copies(kind);
}

static uint64_t run_detail(const struct past_item *past, size_t at)
{
	if (!ends_run(past[at].kind))
		return NO_DETAIL;
	for (size_t length = 1; length <= at; length++)
		if (ends_run(past[at - length].kind))
			return length > 1 ? length : NO_DETAIL;
	return NO_DETAIL;
}

bool sign_shows(const struct history *history, const struct sign *sign, size_t at)
{
	const struct past_item *past = history->past.items;

	if (sign->type == SIGN_PAUSE)
		return past[at].gap_ns >= (float)sign->detail;
	if (past[at].symbol != sign->symbol)
		return false;
	if (sign->type == SIGN_SYMBOL)
		return true;
	return sign->detail == (sign->type == SIGN_PAIR ? pair_detail : run_detail)(past, at);
}

/* 0: out of memory. */
static uint32_t number_of(struct builder *builder, struct sign sign)
{
	struct sign_index *index = builder->index;
	uint64_t *number =
		map_insert(&builder->numbers,
			   hash_mix(hash_mix(0, key_pair(sign.type, sign.symbol)), sign.detail));

	if (number && !*number && !VEC_PUSH(index->signs, (struct sightings){ .sign = sign }))
		*number = index->signs.count;
	return number ? *number : 0;
}

static inline int note(struct builder *builder, struct sign sign, size_t at)
{
	struct recent_sign *recent = &builder->recent[sign.symbol][sign.type];

	if (sign.detail == NO_DETAIL)
		return 0;
	if (!recent->number || recent->detail != sign.detail)
		*recent = (struct recent_sign){ sign.detail, number_of(builder, sign) };
	if (!recent->number)
		return -ENOMEM;
	builder->index->signs.items[recent->number - 1].count++;
	return VEC_PUSH(builder->found, (struct sighting){ recent->number - 1, (uint32_t)at });
}

static int note_item(struct builder *builder, size_t at)
{
	const struct past_item *past = builder->index->history->past.items;
	double pause_ns = MAX(2 * builder->index->usual_gap_ns, SHORTEST_PAUSE_NS);
	uint32_t symbol = past[at].symbol;

	if (note(builder, (struct sign){ SIGN_SYMBOL, symbol, 0 }, at) ||
	    note(builder, (struct sign){ SIGN_PAIR, symbol, pair_detail(past, at) }, at) ||
	    note(builder, (struct sign){ SIGN_RUN, symbol, run_detail(past, at) }, at))
		return -ENOMEM;
	for (int level = 0; level < PAUSE_LEVELS && past[at].gap_ns >= pause_ns; level++) {
		if (note(builder, (struct sign){ SIGN_PAUSE, 0, (uint64_t)pause_ns }, at))
			return -ENOMEM;
		pause_ns *= PAUSE_RATIO;
	}
	return 0;
}

static double usual_gap(const struct history *history, struct stretch window)
{
	double gaps[GAP_SAMPLES];

	/* Scattered, since an even stride could keep step with the job. */
	for (size_t i = 0; i < GAP_SAMPLES; i++)
		gaps[i] = history->past.items[window.from + hash_mix(1, i) % stretch_length(window)]
				  .gap_ns;
	return median_of(gaps, GAP_SAMPLES);
}

static int group_by_sign(struct builder *builder)
{
	struct sign_index *index = builder->index;
	uint32_t *next = malloc((builder->found.count + 1) * sizeof(*next));

	if (!next)
		return -ENOMEM;
	index->positions = next;
	VEC_FOR(seen, index->signs) {
		seen->at = next;
		next += seen->count;
		seen->count = 0;
	}
	VEC_FOR(found, builder->found) {
		struct sightings *seen = &index->signs.items[found->sign];

		seen->at[seen->count++] = found->at;
	}
	return 0;
}

int sign_index_build(struct sign_index *index, const struct history *history, struct stretch window)
{
	struct builder builder = { .index = index };
	int err;

	builder.recent = calloc(history->symbols.count, sizeof(*builder.recent));
	err = builder.recent ? 0 : -ENOMEM;
	index->history = history;
	index->window = window;
	index->usual_gap_ns = usual_gap(history, window);
	for (size_t at = window.from; at < window.to && !err; at++)
		err = note_item(&builder, at);
	if (!err)
		err = group_by_sign(&builder);
	free(builder.recent);
	map_free(&builder.numbers);
	VEC_FREE(builder.found);
	return err;
}

void sign_index_free(struct sign_index *index)
{
	VEC_FREE(index->signs);
	free(index->positions);
}

size_t sightings_before(const struct sightings *seen, size_t position)
{
	size_t low = 0, high = seen->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (seen->at[middle] < position)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}
