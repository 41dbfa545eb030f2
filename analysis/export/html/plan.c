#include "analysis/export/html/plan.h"

#include <math.h>

#include "analysis/support/statistics.h"

/* Cells in one lane, summed over all ordinary steps of all jobs. */
#define ORDINARY_CELLS 160000
/* Fewer say nothing, so rather than go below this, steps are left without a timeline. */
#define LEAST_CELLS 12
/* The slowest steps, the most starved ones and a typical one get this much detail. */
#define FINE_CELLS 4000
#define FINE_STEPS 32
#define LEAST_FINE_STEPS 3 /* of each job */

static double starved_key(const struct step *step)
{
	return step->starved_ns;
}

static double length_key(const struct step *step)
{
	return (double)step_active_ns(step);
}

/* Leaves all steps' keys in `keys`. */
static void favour_largest(const struct findings *findings, double (*key)(const struct step *),
			   size_t count, number_list *keys, struct plan *plan)
{
	double least;

	keys->count = 0;
	SPOOL_FOR(step, findings->steps)
		keys->items[keys->count++] = key(step);
	least = quantile(keys, 1 - MIN(1, (double)count / (double)keys->count));
	SPOOL_FOR(step, findings->steps) {
		if (key(step) > least || count >= keys->count)
			plan->allowances[step - findings->steps.items] = FINE_CELLS;
	}
}

static int favour_notable_steps(const struct findings *findings, size_t count, struct plan *plan)
{
	double median_ns, nearest_ns = INFINITY;
	number_list keys = { 0 };

	if (!findings->steps.count)
		return 0;
	if (VEC_RESERVE(keys, findings->steps.count))
		return -ENOMEM;
	favour_largest(findings, starved_key, count / 2, &keys, plan);
	favour_largest(findings, length_key, count / 2, &keys, plan);
	median_ns = quantile(&keys, 0.5);
	SPOOL_FOR(step, findings->steps) {
		if (fabs(length_key(step) - median_ns) < nearest_ns) {
			nearest_ns = fabs(length_key(step) - median_ns);
			plan->typical = step - findings->steps.items;
		}
	}
	plan->allowances[plan->typical] = FINE_CELLS;
	VEC_FREE(keys);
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
