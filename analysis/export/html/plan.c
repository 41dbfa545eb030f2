#include "analysis/export/html/plan.h"

/* Cells in one lane, summed over all ordinary steps of all jobs. */
#define ORDINARY_CELLS 160000
/* Fewer say nothing, so rather than go below this, steps are left without a timeline. */
#define LEAST_CELLS 12
/* The slowest steps, the most starved ones and a typical one get this much detail. */
#define FINE_CELLS 4000
#define FINE_STEPS 32
#define LEAST_FINE_STEPS 3 /* of each job */

struct ranked_step {
	double key;
	size_t position;
};

typedef VEC(struct ranked_step) ranking;

static int largest_first(const void *a, const void *b)
{
	return COMPARE(((const struct ranked_step *)b)->key, ((const struct ranked_step *)a)->key);
}

static void rank_steps(const struct findings *findings, bool by_starvation, ranking *order)
{
	order->count = 0;
	VEC_FOR(step, findings->steps) {
		order->items[order->count] =
			(struct ranked_step){ by_starvation ? step->starved_ns
							    : (double)step_active_ns(step),
					      order->count };
		order->count++;
	}
	VEC_SORT(*order, largest_first);
}

static int favour_notable_steps(const struct findings *findings, size_t count, struct plan *plan)
{
	ranking order = { 0 };

	if (VEC_RESERVE(order, findings->steps.count))
		return -ENOMEM;
	for (int by_starvation = 1; by_starvation >= 0; by_starvation--) {
		rank_steps(findings, by_starvation, &order);
		for (size_t i = 0; i < MIN(count / 2, order.count); i++)
			plan->allowances[order.items[i].position] = FINE_CELLS;
	}
	if (order.count) {
		plan->typical = order.items[order.count / 2].position;
		plan->allowances[plan->typical] = FINE_CELLS;
	}
	VEC_FREE(order);
	return 0;
}

int plan_make(const struct session *session, const struct findings *findings, struct plan *out)
{
	size_t all_steps = 1, stride, allowance;

	*out = (struct plan){ calloc(findings->steps.count + 1, sizeof(*out->allowances)), 0 };
	if (!out->allowances)
		return -ENOMEM;
	VEC_FOR(job, session->jobs)
		all_steps += (*job)->steps.count;
	stride = all_steps * LEAST_CELLS / ORDINARY_CELLS + 1;
	allowance = MIN(ORDINARY_CELLS * stride / all_steps, FINE_CELLS);
	for (size_t i = 0; i < findings->steps.count; i += stride)
		out->allowances[i] = allowance;
	return favour_notable_steps(
		findings, MAX(FINE_STEPS / MAX(session->jobs.count, 1), LEAST_FINE_STEPS), out);
}
