#include "analysis/export/html/flame.h"

#include <math.h>

#include "analysis/report/code.h"
#include "analysis/verdict/moments.h"

#define SHOWN_STACKS 2000

struct flame {
	const struct findings *findings;
	struct blame_table *stacks;
};

/* Unlike folded stacks, these leave out the thread, since the cause comes first. */
static int add_moment(void *context, const struct moment *moment)
{
	struct flame *flame = context;
	struct path_step step = moment->path;
	const struct slice *slice = &step.slice;

	if (moment->starved_ns <= 0)
		return 0;
	step.slice.cause = starved_cause(slice->cause);
	step.slice.python_stack = moment_place(flame->findings, moment).stack;
	return blame_add(flame->stacks,
			 hash_mix(hash_mix(0, key_pair(slice->python_stack, slice->subject)),
				  key_pair(slice->cause, slice->subject_type)),
			 &step, moment->starved_ns);
}

static void write_stack(const struct job *job, const struct slice *slice, double ns,
			struct json_out *json)
{
	char culprit[CULPRIT_SIZE];

	culprit_describe(job, slice, culprit);
	json_open(json, NULL, '[');
	json_number(json, NULL, round(ns) / NS_PER_US);
	json_text(json, NULL, cause_name(slice->cause));
	stack_write_json(job->trace, NULL, slice->python_stack, json);
	json_text(json, NULL, culprit);
	json_close(json, ']');
}

static int by_time(const void *a, const void *b)
{
	return COMPARE((*(const struct stack_total *const *)b)->ns,
		       (*(const struct stack_total *const *)a)->ns);
}

/* In the same form, with the thread in place of the cause. */
static int write_all_time(const struct findings *findings, struct json_out *json)
{
	const struct trace *trace = findings->job->trace;
	VEC(const struct stack_total *) totals = { 0 };
	char thread[CULPRIT_SIZE];
	int err = 0;

	VEC_FOR(total, findings->profile.stacks) {
		if (!err && total->ns > 0)
			err = VEC_PUSH(totals, total);
	}
	VEC_SORT(totals, by_time);
	json_open(json, "allStacks", '[');
	for (size_t i = 0; i < MIN(totals.count, SHOWN_STACKS); i++) {
		const struct stack_total *total = totals.items[i];

		thread_describe(findings->job, total->thread, thread);
		json_open(json, NULL, '[');
		json_number(json, NULL, round(total->ns) / NS_PER_US);
		json_text(json, NULL, thread);
		stack_write_json(trace, NULL, total->stack, json);
		json_text(json, NULL, trace_text(trace, total->function));
		json_close(json, ']');
	}
	json_close(json, ']');
	json_integer(json, "allStacksLeftOut",
		     (int64_t)(totals.count - MIN(totals.count, SHOWN_STACKS)));
	VEC_FREE(totals);
	return err;
}

int flame_write(struct findings *findings, struct json_out *json)
{
	struct blame_table stacks = { 0 };
	double rest_ns[CAUSES] = { 0 };
	size_t left_out = 0;
	int err = moments_walk_covered(findings, add_moment, &(struct flame){ findings, &stacks });

	blame_sort(&stacks);
	json_open(json, "stacks", '[');
	VEC_FOR(blame, stacks.blames) {
		if (blame - stacks.blames.items < SHOWN_STACKS) {
			write_stack(findings->job, &blame->slice, blame->ns, json);
		} else {
			rest_ns[blame->slice.cause] += blame->ns;
			left_out++;
		}
	}
	for (int cause = 0; cause < CAUSES; cause++) {
		if (rest_ns[cause] > 0)
			write_stack(findings->job, &(struct slice){ .cause = cause },
				    rest_ns[cause], json);
	}
	json_close(json, ']');
	json_integer(json, "stacksLeftOut", (int64_t)left_out);
	blame_table_free(&stacks);
	return err ?: write_all_time(findings, json);
}
