/*
 * Sets apart the steps that give a kind's operators larger shapes, as a prefill that shares the
 * decode's attention does. Other shapes show in other kernels, unless one kernel serves them all.
 */
#include <stdio.h>

#include "analysis/support/statistics.h"
#include "analysis/verdict/findings.h"

/* A step with more launches than this does more, such as an evaluation, and is a slow one. */
#define MOST_LAUNCHES 1.1

struct usual_step {
	struct operator_set operators, kernels;
	double launches, computing_ns;
};

static double computing_ns(const struct step *step)
{
	return (double)step_active_ns(step) - step->starved_ns - (double)step->communication_ns;
}

static int find_usual(const struct findings *findings, size_t kind, struct usual_step *usual)
{
	number_list launches = { 0 }, times = { 0 };
	size_t uses[OPERATOR_BITS] = { 0 };
	int err = 0;

	*usual = (struct usual_step){ .operators = findings->kinds.items[kind].operators };
	SPOOL_FOR(step, findings->steps) {
		if (err || step->kind != kind || step->is_light)
			continue;
		err = VEC_PUSH(launches, step->launches) ?: VEC_PUSH(times, computing_ns(step));
		for (size_t bit = 0; bit < OPERATOR_BITS; bit++)
			uses[bit] += operator_set_has(&step->kernels, bit);
	}
	for (size_t bit = 0; bit < OPERATOR_BITS; bit++) {
		if (2 * uses[bit] > times.count)
			operator_set_add(&usual->kernels, bit);
	}
	usual->launches = quantile(&launches, 0.5);
	usual->computing_ns = quantile(&times, 0.5);
	VEC_FREE(launches);
	VEC_FREE(times);
	return err;
}

static bool has_usual_operators(const struct step *step, const struct usual_step *usual)
{
	return !step->is_light && step->launches <= MOST_LAUNCHES * usual->launches &&
	       !operator_set_beyond(&step->operators, &usual->operators);
}

static bool has_other_kernels(const struct step *step, const struct usual_step *usual)
{
	return has_usual_operators(step, usual) &&
	       operator_set_beyond(&step->kernels, &usual->kernels);
}

/* A share of the whole step, as a starved job's little computing is not known any better. */
static bool computes_longer(const struct step *step, const struct usual_step *usual)
{
	double extra_ns = computing_ns(step) - usual->computing_ns;

	return (double)step_active_ns(step) >
	       SLOW_FACTOR * ((double)step_active_ns(step) - extra_ns);
}

/* Where tokens are generated and nothing else tells a prefill, its length does. */
static bool is_plain_prefill(const struct findings *findings, const struct step *step,
			     const struct usual_step *usual)
{
	return findings->threads.tokens && !findings->threads.trains &&
	       findings->kinds.count == 1 && has_usual_operators(step, usual) &&
	       computes_longer(step, usual) &&
	       (step == findings->steps.items || !has_other_kernels(step - 1, usual));
}

/* A new shape that only stalls the host, as by compiling, leaves a slow step of the usual kind. */
static bool is_larger(const struct findings *findings, const struct step *step,
		      const struct usual_step *usual)
{
	/* A server that runs a step ahead waits for these kernels in the next one. */
	const struct step *next = step < &VEC_BACK(findings->steps) ? step + 1 : NULL;

	return has_other_kernels(step, usual) &&
	       (computes_longer(step, usual) ||
		(next && next->kind == step->kind && !has_other_kernels(next, usual) &&
		 computes_longer(next, usual)));
}

static void split_kind(struct findings *findings, size_t kind, const struct usual_step *usual)
{
	struct step_kinds *kinds = &findings->kinds;
	struct step_kind *own = &kinds->items[kind], larger = { .operators = own->operators };
	const char *name = "larger shapes";

	SPOOL_FOR(step, findings->steps) {
		bool shows_shapes = step->kind == kind && is_larger(findings, step, usual);

		if (!shows_shapes &&
		    !(step->kind == kind && is_plain_prefill(findings, step, usual)))
			continue;
		/* The same kernels also take longer on a device that is slow. */
		name = shows_shapes ? name : "longer kernels";
		step->kind = (uint8_t)kinds->count;
		larger.count++;
	}
	if (!larger.count)
		return;
	/* Between bursts no kernel is seen. */
	SPOOL_FOR(step, findings->steps) {
		if (step->kind == kind && step->is_light && computes_longer(step, usual)) {
			step->kind = (uint8_t)kinds->count;
			larger.count++;
		}
	}
	own->count -= larger.count;
	snprintf(larger.name, sizeof(larger.name), "%.90s%s%s", kinds->count > 1 ? own->name : "",
		 kinds->count > 1 ? ", " : "", name);
	if (kinds->count == 1)
		snprintf(own->name, sizeof(own->name), "usual shapes");
	kinds->items[kinds->count++] = larger;
}

int step_kinds_split_by_shapes(struct findings *findings)
{
	size_t count = findings->kinds.count;

	for (size_t kind = 0; kind < count && findings->kinds.count < MOST_STEP_KINDS; kind++) {
		struct usual_step usual;

		if (find_usual(findings, kind, &usual))
			return -ENOMEM;
		split_kind(findings, kind, &usual);
	}
	return 0;
}
