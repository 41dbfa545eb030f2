/* What a job would gain without a cause, or without one of its lines. See docs/method.md. */
#pragma once

#include "analysis/causes/cause.h"
#include "analysis/support/map.h"
#include "analysis/verdict/replay.h"

struct line_gain {
	double ns;
	double weight_ns; /* in the batch at hand */
	bool was_replayed;
};

/* A zeroed one is empty. The moments are replayed in batches, so that memory stays bounded. */
struct gains {
	double replayed_ns;
	double starved_ns[CAUSES]; /* in what was replayed */
	double by_cause[CAUSES];
	VEC(struct line_gain) by_line;
	struct map line_numbers; /* by cause and line; each is 1 + its place in `by_line` */
	/* The batch at hand. */
	struct replay replay;
	struct interval extent;
	uint32_t causes; /* a bit for each */
	bool has_drained; /* since the last send */
	struct gains_batch *earlier; /* which another thread may be replaying */
};

struct findings;
struct moment;

/* Takes each moment, in order. */
int gains_add(struct findings *findings, const struct moment *moment);
int gains_finish(struct gains *gains);
void gains_free(struct gains *gains);

/*
 * The share of the job's time that would be saved without a cause or, if `stack` is not 0, without
 * that cause at its line. NAN if that is unknown.
 */
double findings_gain_share(const struct findings *findings, enum cause cause, uint32_t stack);
/* The same for one step. */
double findings_gain_ns(const struct findings *findings, enum cause cause, uint32_t stack);
