/* The recent items of a job, reduced to what shows their repetition. */
#pragma once

#include "analysis/steps/finder.h"
#include "analysis/support/map.h"
#include "analysis/support/vec.h"

/* What an operator's name says about its place in a step. */
enum op_role {
	ROLE_NONE,
	ROLE_EMBEDDING,
	ROLE_ATTENTION,
	ROLE_BACKWARD,
	ROLE_OPTIMIZER,
	ROLE_SAMPLING,
	ROLE_COUNT,
};

enum op_role op_role_of(const char *name);

/* An op as one kind of item. Items with the same symbol are alike. */
struct symbol {
	uint32_t op;
	uint8_t kind;
};

struct past_item {
	uint64_t time_ns;
	float gap_ns; /* host time since the item before */
	uint32_t symbol;
	uint32_t thread;
	uint8_t kind;
};

/* Positions in a history: `from` is inside and `to` is not. */
struct stretch {
	size_t from, to;
};

/* See step_finder_cue(). */
struct cue {
	uint64_t item; /* how many came before it, dropped ones too */
	uint32_t source;
};

struct history {
	VEC(struct cue) cues;
	VEC(struct past_item) past;
	VEC(struct symbol) symbols;
	struct map symbol_numbers; /* (op, kind) to 1 + its index in `symbols` */
	struct map roles; /* by op */
	uint64_t dropped; /* items that came before position 0 */
	uint64_t last_ns;
};

int history_add(struct history *history, const struct step_item *item);
int history_name(struct history *history, uint32_t op, const char *name);
enum op_role history_role(const struct history *history, uint32_t symbol);
void history_drop(struct history *history, size_t count);
void history_free(struct history *history);

static inline bool kind_computes(uint8_t kind)
{
	return kind == STEP_ITEM_KERNEL || kind == STEP_ITEM_REPLAY;
}

static inline bool kind_waits(uint8_t kind)
{
	return kind == STEP_ITEM_SYNC || kind == STEP_ITEM_BLOCKING_COPY;
}

static inline bool kind_copies(uint8_t kind)
{
	return kind == STEP_ITEM_TRANSFER || kind == STEP_ITEM_BLOCKING_COPY;
}

static inline size_t stretch_length(struct stretch stretch)
{
	return stretch.to - stretch.from;
}

/* From the first item of a stretch to the item after it, or to its last if none follows. */
static inline double history_duration(const struct history *history, struct stretch stretch)
{
	const struct past_item *past = history->past.items;

	return (double)(past[MIN(stretch.to, history->past.count - 1)].time_ns -
			past[stretch.from].time_ns);
}

/* Sorts a few values in place and returns the lower median. */
double median_of(double *values, size_t count);
