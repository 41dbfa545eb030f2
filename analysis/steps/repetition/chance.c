#include "analysis/steps/repetition/chance.h"

#include <math.h>

#define PHASES 8
#define PHASE_TOLERANCE 0.15
#define ENOUGH_WITNESSES 4 /* one operator's kernels, or a copy and its sync, are fewer */
#define LIKENESS_BITS 16
#define LIKENESS_ORDER 8

static size_t phrase_hash(const struct past_item *past, size_t at)
{
	uint64_t hash = 0;

	for (size_t i = 0; i < LIKENESS_ORDER && i <= at; i++)
		hash = hash_mix(hash, past[at - i].symbol);
	return hash >> (64 - LIKENESS_BITS);
}

/* The share of the later laps' short phrases that the earlier laps had too. */
static double likeness(const struct loop *loop)
{
	const struct past_item *past = loop->index->history->past.items;
	uint64_t phrases[(1 << LIKENESS_BITS) / 64] = { 0 };
	size_t earlier = MAX((loop->sample_count + 1) / 2, 1), known = 0, all = 0;
	size_t most = (1 << LIKENESS_BITS) / 16 / earlier; /* which leaves the set sparse */

	for (size_t i = 0; i < loop->sample_count; i++) {
		struct stretch lap = loop->samples[i];

		for (size_t at = lap.from; at < MIN(lap.to, lap.from + most); at++) {
			size_t hash = phrase_hash(past, at);

			if (i < earlier) {
				phrases[hash / 64] |= 1ULL << hash % 64;
			} else {
				known += phrases[hash / 64] >> hash % 64 & 1;
				all++;
			}
		}
	}
	return (double)known / (double)MAX(all, 1);
}

static double phase_in(const struct sightings *seen, struct stretch lap)
{
	return (double)(seen->at[sightings_before(seen, lap.from)] - lap.from) /
	       (double)stretch_length(lap);
}

static bool keeps_place(const struct loop *loop, const struct sightings *landmark)
{
	double phase = phase_in(landmark, loop->model);
	size_t moved = 0;

	for (size_t i = 0; i < loop->sample_count; i++)
		moved += sightings_within(landmark, loop->samples[i]) == 1 &&
			 fabs(phase_in(landmark, loop->samples[i]) - phase) > PHASE_TOLERANCE;
	return 5 * moved <= loop->sample_count;
}

/* Landmarks that keep their places bear a loop out, unless many others wander. */
struct witnesses {
	size_t items; /* at which they show, up to ENOUGH_WITNESSES */
	size_t phases; /* parts of the lap that have one, besides its start */
};

static struct witnesses find_witnesses(const struct loop *loop)
{
	size_t steady = 0, wandering = 0, items = 0;
	double known[ENOUGH_WITNESSES];
	unsigned int phases = 1;

	VEC_FOR(landmark, loop->landmarks) {
		double phase = phase_in(*landmark, loop->model);
		size_t i = 0;

		if ((*landmark)->sign.type == SIGN_RUN)
			continue;
		if (!keeps_place(loop, *landmark)) {
			wandering++;
			continue;
		}
		steady++;
		phases |= 1U << lround(phase * PHASES) % PHASES;
		while (i < items && known[i] != phase)
			i++;
		if (i == items && items < ENOUGH_WITNESSES)
			known[items++] = phase;
	}
	if (steady < 5 * wandering)
		return (struct witnesses){ 0 };
	return (struct witnesses){ items, (size_t)__builtin_popcount(phases) - 1 };
}

static bool keeps_time(const struct loop *loop)
{
	double period_ns = rhythm_period_ns(&loop->rhythm);
	size_t punctual = 0;

	for (size_t i = 0; i < loop->sample_count; i++)
		punctual += fabs(history_duration(loop->index->history, loop->samples[i]) -
				 period_ns) <= period_ns / 3;
	return (double)punctual >= USUAL_SHARE * (double)loop->sample_count;
}

/* The more signs could have made a rhythm, the likelier it is that one did by chance. */
static size_t count_rivals(const struct sign_index *index, const struct sightings *seen)
{
	size_t rivals = 0;

	VEC_FOR(other, index->signs)
		rivals += other->sign.type == seen->sign.type && other->count >= 3 &&
			  other->count <= 4 * seen->count;
	return rivals;
}

bool chance_is_ruled_out(const struct loop *loop)
{
	const struct rhythm *rhythm = &loop->rhythm;
	enum sign_type type = rhythm->seen->sign.type;
	double needed = log((double)count_rivals(loop->index, rhythm->seen)) +
			(rhythm_is_rigid(rhythm) ? 1 : 6);
	struct witnesses witnesses = find_witnesses(loop);

	if (rhythm->length == 1 && !keeps_time(loop))
		return false;
	/* The scheduler makes pauses too, at even times but not at exact counts. */
	if (type == SIGN_PAUSE && !rhythm_is_rigid(rhythm) && !loop_has_pause(loop))
		return false;
	if (type != SIGN_SYMBOL)
		needed += 2;
	if (type != SIGN_PAUSE &&
	    history_role(loop->index->history, rhythm->seen->sign.symbol) == ROLE_OPTIMIZER)
		needed -= 6;
	if (rhythm->evidence + 2 * (double)(witnesses.phases * loop->sample_count) < needed)
		return false;
	return witnesses.items == ENOUGH_WITNESSES || likeness(loop) >= 0.6;
}
