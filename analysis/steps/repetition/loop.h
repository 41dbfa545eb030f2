/* What one of a job's nested loops is made of: a layer, a micro-batch, a step or an epoch. */
#pragma once

#include "analysis/steps/repetition/rhythm.h"

#define LOOP_SAMPLES 24
#define USUAL_SHARE 0.7 /* what this share of the laps has is usual */

struct loop {
	const struct sign_index *index;
	struct rhythm rhythm;
	struct stretch samples[LOOP_SAMPLES]; /* some even laps */
	size_t sample_count;
	struct stretch model; /* a lap of the median length */
	VEC(const struct sightings *) landmarks; /* the signs that show once a lap, but no pauses */
	float *usual; /* by symbol: its mean count in a lap, or 0 if many laps lack it */

	bool computes; /* the model lap has a kernel, usual or not */
	size_t usual_kernels; /* how many different ones */
	double usual_share; /* of a lap's items, those with usual symbols */
	bool waits, copies, replays; /* a usual lap does */
	bool pauses; /* see loop_has_pause() */
	bool layered; /* it is long, and mostly repeats within itself */
	bool has_role[ROLE_COUNT]; /* nearly every lap does */
	bool is_told; /* the framework calls a lap a step */
	size_t optimizer_at; /* then, 1 + where in the model lap it began its update, or 0 */
	bool has_backward_thread;
	uint32_t backward_thread;
	int update_kernels; /* between the backward pass and the next input; -1 if unknown */
};

/* How one lap differs from the usual one. */
struct lap_difference {
	double new_kernels; /* launches of kernels that are not usual */
	double new_repeats; /* of those, the ones that repeat as a layer's do */
	double new_waits, new_copies;
	double kernel_change; /* launches more than usual, or fewer */
	double surplus; /* further launches of the usual kernels, as a share of a lap */
	double repeated, missing; /* shares of the usual kernels that ran more often, or never */
};

/* Fills a zeroed loop. The caller frees it, after a failure too. */
int loop_outline(struct loop *loop, const struct sign_index *index, const struct rhythm *rhythm);
/* Fills the rest, from `usual` on, which costs more. */
int loop_describe(struct loop *loop);
void loop_free(struct loop *loop);

/* Whether one host gap is much of a usual lap. */
bool loop_has_pause(const struct loop *loop);
/* The larger of the shares of its span's items and time that even laps make up. */
double loop_coverage(const struct loop *loop);
int loop_compare_lap(const struct loop *loop, struct stretch lap,
		     struct lap_difference *difference);

/* Whether a lap could be a whole pass over a model, rather than a part of one. */
static inline bool loop_is_pass(const struct loop *loop)
{
	return loop->computes && (loop->waits || loop->copies || loop->pauses || loop->layered);
}
