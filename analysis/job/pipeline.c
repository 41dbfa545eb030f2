#include "analysis/job/pipeline.h"

#include <math.h>

#define FEWEST_POLLS 3
#define MOST_STAGES 1024

double stage_depth(const struct data_stage *stage)
{
	return stage->sums[STAGE_CAPACITY]
		       ? (double)stage->sums[STAGE_DEPTH_SUM] / (double)stage->sums[STAGE_POLLS]
		       : NAN;
}

double stage_rate(const struct data_stage *stage)
{
	return stage->sums[STAGE_CAPACITY] ? (double)stage->sums[STAGE_ROWS] * NS_PER_S /
						     (double)stage->sums[STAGE_WINDOW_NS]
					   : NAN;
}

static int add_gauge(const struct job *job, const struct gauge *gauge, data_stages *stages)
{
	struct data_stage *stage = stages->items,
			  added = { trace_text(job->trace, gauge->name), gauge->subject,
				    .parent = gauge->parent };

	while (stage < stages->items + stages->count && stage->id != gauge->subject)
		stage++;
	if (stage == stages->items + stages->count) {
		if (stages->count == MOST_STAGES)
			return 0;
		if (VEC_PUSH(*stages, added))
			return -ENOMEM;
		stage = VEC_LAST(*stages);
	}
	for (int value = 0; value <= STAGE_ROWS; value++)
		stage->sums[value] += gauge->values[value];
	stage->sums[STAGE_CAPACITY] = gauge->values[STAGE_CAPACITY];
	return 0;
}

static bool runs_dry(const struct data_stage *stage)
{
	return stage->sums[STAGE_POLLS] >= FEWEST_POLLS &&
	       stage->sums[STAGE_EMPTY_POLLS] > stage->sums[STAGE_POLLS] / 2;
}

/* From the job down, the last stage whose queue is mostly empty has its inputs at hand. */
static void mark_slowest(data_stages *stages, struct data_stage *root)
{
	struct data_stage *slowest = NULL, *at = runs_dry(root) ? root : NULL;

	while (at) {
		uint32_t id = at->id;

		slowest = at->sums[STAGE_CAPACITY] ? at : slowest;
		do
			at = at + 1 < stages->items + stages->count ? at + 1 : NULL;
		while (at && !(at->parent == id && runs_dry(at)));
	}
	if (slowest)
		slowest->is_slowest = true;
}

int data_stages_find(const struct findings *findings, data_stages *out)
{
	int err = 0;

	*out = (data_stages){ 0 };
	/* A kept step may be shorter than a few polls. */
	for (int takes_all = 0;
	     takes_all < 2 && (!out->count || out->items[0].sums[STAGE_POLLS] < FEWEST_POLLS);
	     takes_all++) {
		out->count = 0;
		VEC_FOR(gauge, findings->job->gauges) {
			uint64_t start_ns = gauge->time_ns -
					    MIN(gauge->time_ns, gauge->values[STAGE_WINDOW_NS]);

			if (!err && gauge->kind == GAUGE_STAGE &&
			    (takes_all ||
			     intervals_cover(&findings->covered,
					     (struct interval){ start_ns, gauge->time_ns })))
				err = add_gauge(findings->job, gauge, out);
		}
	}
	VEC_FOR(stage, *out) {
		if (stage_number(stage->parent) < 0)
			mark_slowest(out, stage);
	}
	return err;
}
