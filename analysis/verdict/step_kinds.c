#include <math.h>
#include <stdio.h>

#include "analysis/verdict/findings.h"

/* Fewer steps that only lack operators are more likely cut short than of a kind. */
#define FEWEST_LESSER_STEPS 3
#define MOST_SETS 4096

struct tallied_set {
	struct operator_set operators;
	size_t count;
	double submissions, length_ns; /* sums */
};

typedef VEC(struct tallied_set) set_list;

int step_kinds_add_kernel(struct findings *findings, struct step *step, uint32_t op)
{
	struct step_kinds *kinds = &findings->kinds;

	while (kinds->bits.count <= op) {
		if (VEC_PUSH(kinds->bits, 0))
			return -ENOMEM;
	}
	if (!kinds->bits.items[op]) {
		const struct op *kernel = &findings->job->ops.items[op];
		uint64_t *known = map_insert(&kinds->bit_by_name, kernel->name ?: kernel->key);

		if (!known)
			return -ENOMEM;
		*known = *known ?: MIN(kinds->bit_by_name.count, OPERATOR_BITS - 1);
		kinds->bits.items[op] = (uint8_t)*known;
		kinds->examples[*known] = op;
	}
	operator_set_add(&step->operators, kinds->bits.items[op]);
	operator_set_add(&step->kernels, op % OPERATOR_BITS);
	return 0;
}

static struct operator_set operators_of(const struct step *step)
{
	struct operator_set set = step->operators;

	set.words[0] |= step->replays > 0;
	return set;
}

static bool has_beyond(const struct operator_set *set, const struct operator_set *other, size_t bit)
{
	return operator_set_has(set, bit) && !operator_set_has(other, bit);
}

static int by_count(const void *a, const void *b)
{
	const struct tallied_set *first = a, *second = b;

	return COMPARE(second->count, first->count) ?: COMPARE(first->length_ns, second->length_ns);
}

static int tally_sets(const struct findings *findings, set_list *sets)
{
	struct map places = { 0 };
	int err = 0;

	SPOOL_FOR(step, findings->steps) {
		struct tallied_set added = { .operators = operators_of(step) };
		uint64_t key = hash_bytes(&added.operators, sizeof(added.operators));
		uint64_t place = map_get(&places, key);

		if (step->is_light || (!place && sets->count == MOST_SETS))
			continue;
		if (!place && (err = VEC_PUSH(*sets, added) ?: map_set(&places, key, sets->count)))
			break;
		place = (place ?: sets->count) - 1;
		sets->items[place].count++;
		sets->items[place].submissions += step->submissions;
		sets->items[place].length_ns += (double)step_active_ns(step);
	}
	map_free(&places);
	VEC_SORT(*sets, by_count);
	return err;
}

/* A step that only does more, such as logging or a checkpoint, is a slow one of the same kind. */
static bool is_new_kind(const struct tallied_set *set, const struct tallied_set *kinds,
			size_t count)
{
	for (const struct tallied_set *kind = kinds; kind < kinds + count; kind++) {
		if (!operator_set_beyond(&kind->operators, &set->operators) ||
		    (!operator_set_beyond(&set->operators, &kind->operators) &&
		     set->count < FEWEST_LESSER_STEPS))
			return false;
	}
	return true;
}

/* Between bursts no operator is seen, so there the number of tasks decides, and then the length. */
static double distance(const struct step *step, const struct tallied_set *kind)
{
	struct operator_set own = operators_of(step);
	double count = (double)kind->count;

	if (!step->is_light)
		return OPERATOR_BITS * operator_set_beyond(&kind->operators, &own) +
		       operator_set_beyond(&own, &kind->operators);
	return fabs(step->submissions - kind->submissions / count) +
	       fabs(tanh(log((double)(step_active_ns(step) + 1) * count / (kind->length_ns + 1)))) /
		       2;
}

static const char *phase_named(const char *operator)
{
	static const char *const phases[][2] = { { "PromptFlashAttention", "prefill" },
						 { "SelfAttention", "prefill" },
						 { "IncreFlashAttention", "decode" },
						 { "PagedAttention", "decode" } };

	for (size_t i = 0; i < ARRAY_SIZE(phases); i++) {
		if (strstr(operator, phases[i][0]))
			return phases[i][1];
	}
	return NULL;
}

static const char *name_of_bit(const struct findings *findings, size_t bit,
			       char buffer[OP_NAME_SIZE])
{
	return bit ? op_name(findings->job, findings->kinds.examples[bit], buffer) : "replays";
}

static void name_kind(const struct findings *findings, struct step_kind *kind,
		      const struct step_kind *other)
{
	char buffer[OP_NAME_SIZE];

	for (size_t bit = OPERATOR_BITS; bit--;) {
		if (has_beyond(&other->operators, &kind->operators, bit))
			snprintf(kind->name, sizeof(kind->name), "without %s",
				 name_of_bit(findings, bit, buffer));
	}
	for (size_t bit = OPERATOR_BITS; bit--;) {
		const char *name = has_beyond(&kind->operators, &other->operators, bit)
					   ? name_of_bit(findings, bit, buffer)
					   : NULL;

		if (!name)
			continue;
		snprintf(kind->name, sizeof(kind->name), phase_named(name) ? "%s" : "with %s",
			 phase_named(name) ?: name);
		if (phase_named(name))
			return;
	}
}

int step_kinds_find(struct findings *findings)
{
	struct tallied_set chosen[MOST_STEP_KINDS] = { 0 };
	struct step_kinds *kinds = &findings->kinds;
	set_list sets = { 0 };
	int err = tally_sets(findings, &sets);
	size_t count = 0;

	VEC_FOR(set, sets) {
		if (count < MOST_STEP_KINDS && is_new_kind(set, chosen, count))
			chosen[count++] = *set;
	}
	VEC_FREE(sets);
	kinds->count = MAX(count, 1);
	for (size_t i = 0; i < kinds->count; i++)
		kinds->items[i] = (struct step_kind){ chosen[i].operators, .name = "all" };
	SPOOL_FOR(step, findings->steps) {
		step->kind = 0;
		for (size_t i = 1; i < count; i++) {
			if (distance(step, &chosen[i]) < distance(step, &chosen[step->kind]))
				step->kind = (uint8_t)i;
		}
		kinds->items[step->kind].count++;
	}
	for (size_t i = 0; count > 1 && i < count; i++)
		name_kind(findings, &kinds->items[i], &kinds->items[!i]);
	/* A graph hides its operators. */
	if (count > 1 && strcmp(kinds->items[1].name, "prefill") == 0 &&
	    chosen[0].operators.words[0] & 1)
		snprintf(kinds->items[0].name, sizeof(kinds->items[0].name), "decode");
	return err;
}

void step_kinds_free(struct step_kinds *kinds)
{
	VEC_FREE(kinds->bits);
	map_free(&kinds->bit_by_name);
}
