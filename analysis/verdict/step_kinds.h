/* Tells steps apart by the operators that they run, as a prefill from a decode. */
#pragma once

#include "analysis/support/map.h"
#include "analysis/support/vec.h"
#include "analysis/verdict/blame.h"

#define OPERATOR_BITS 256
#define MOST_STEP_KINDS 8
/* A step that takes this much longer than its kind is slow, if that is also unusual. */
#define SLOW_FACTOR 1.3

/* Bit 0 stands for replays. Operators past the last bit are not told apart. */
struct operator_set {
	uint64_t words[OPERATOR_BITS / 64];
};

static inline bool operator_set_has(const struct operator_set *set, size_t bit)
{
	return set->words[bit / 64] >> bit % 64 & 1;
}

static inline void operator_set_add(struct operator_set *set, size_t bit)
{
	set->words[bit / 64] |= 1ULL << bit % 64;
}

/* How many of its members `other` lacks. */
static inline int operator_set_beyond(const struct operator_set *set,
				      const struct operator_set *other)
{
	int count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(set->words); i++)
		count += __builtin_popcountll(set->words[i] & ~other->words[i]);
	return count;
}

struct step_kind {
	struct operator_set operators;
	char name[112];
	size_t count;
	double median_ns, p99_ns, mean_ns, starved_ns;
	uint32_t submissions; /* the median */
	uint64_t host_ns[CAUSES]; /* the median of each, if one of its steps is slow */
};

/* A zeroed one is empty. */
struct step_kinds {
	struct step_kind items[MOST_STEP_KINDS]; /* the most frequent first; larger shapes last */
	size_t count;
	VEC(uint8_t) bits; /* by op; 0 until it is seen */
	struct map bit_by_name;
	uint32_t examples[OPERATOR_BITS]; /* an op of each bit */
};

struct findings;
struct step;

int step_kinds_add_kernel(struct findings *findings, struct step *step, uint32_t op);
/* Gives each step its kind, and each kind its operators, name and count. */
int step_kinds_find(struct findings *findings);
/* Then adds a kind for the steps of each that give its operators larger shapes. */
int step_kinds_split_by_shapes(struct findings *findings);
void step_kinds_free(struct step_kinds *kinds);
