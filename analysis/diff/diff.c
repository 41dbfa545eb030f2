#include "analysis/diff/diff.h"

#include <math.h>

/*
 * Runs differ by more than their steps suggest: placement, memory layout and neighbours change
 * with each start. One run cannot show that, so this share of the step is set aside for it.
 */
#define ASSUMED_RUN_SPREAD 0.05
/* Where repeated runs do show it, a change below this is still too small to name. */
#define LEAST_CHANGE 0.01

size_t pair_steps(const struct pair *pair, int side)
{
	size_t steps = 0;

	VEC_FOR(run, pair->runs[side])
		steps += run_steps(run);
	return steps;
}

bool pair_pauses(const struct pair *pair)
{
	const struct figure *wall = pair->step_time.sides, *working = pair->working_time.sides;

	return pair->has_steps &&
	       (wall[BEFORE].mean > working[BEFORE].mean || wall[AFTER].mean > working[AFTER].mean);
}

void change_judge(struct change *change, double margin)
{
	const struct figure *before = &change->sides[BEFORE], *after = &change->sides[AFTER];

	change->difference = after->mean - before->mean;
	change->low = change->difference - margin - after->below - before->above;
	change->high = change->difference + margin + after->above + before->below;
	change->outcome = isnan(margin)	     ? OUTCOME_UNKNOWN
			  : change->high < 0 ? OUTCOME_BETTER
			  : change->low > 0  ? OUTCOME_WORSE
					     : OUTCOME_UNCLEAR;
}

static double whole_step(const struct change *step, bool as_share)
{
	const struct figure *sides = step->sides;

	return as_share ? 1 : (sides[BEFORE].mean + sides[AFTER].mean) / 2;
}

/* A slower step may fall wholly on plain host code. Another cause varies with its own size. */
static double what_varies(const struct pair *pair, const struct change *change)
{
	double step = whole_step(change->metric == METRIC_STEP_TIME ? change : &pair->working_time,
				 change->unit == SHARE_OF_TIME);

	if (change->metric >= CAUSES || change->metric == CAUSE_HOST_CODE)
		return step;
	return fmin(step,
		    PART_VARIES_MORE * fmax(change->sides[BEFORE].mean, change->sides[AFTER].mean));
}

static void compare(const struct pair *pair, unsigned metric, bool as_share, struct change *change)
{
	*change = (struct change){ .made = true,
				   .metric = metric,
				   .unit = as_share ? SHARE_OF_TIME : NS_PER_STEP };
	for (int side = 0; side < SIDES; side++)
		change->sides[side] = figure_measure(&pair->runs[side], metric, as_share);
	change_judge(change, figures_margin(&change->sides[BEFORE], &change->sides[AFTER]) +
				     pair->allowance * what_varies(pair, change));
}

static int largest_first(const void *a, const void *b)
{
	return COMPARE(fabs(((const struct change *)b)->difference),
		       fabs(((const struct change *)a)->difference));
}

void changes_sort(change_list *changes)
{
	VEC_SORT(*changes, largest_first);
}

static int compare_causes(struct pair *pair)
{
	double least = LISTED_SHARE * whole_step(&pair->working_time, !pair->has_steps);

	for (unsigned cause = 0; cause < CAUSE_DEVICE_WAIT; cause++) {
		struct change change;

		compare(pair, cause, !pair->has_steps, &change);
		if (fmax(change.sides[BEFORE].mean, change.sides[AFTER].mean) >= least &&
		    VEC_PUSH(pair->causes, change))
			return -ENOMEM;
	}
	changes_sort(&pair->causes);
	return 0;
}

int pair_compare(struct pair *pair)
{
	bool worked = true, hung = false;

	pair->has_steps = pair->runs_measured = true;
	for (int side = 0; side < SIDES; side++) {
		pair->runs_measured &= pair->runs[side].count >= LEAST_REPEATS;
		VEC_FOR(run, pair->runs[side]) {
			worked &= run_steps(run) > 0;
			VEC_FOR(part, run->parts) {
				pair->has_steps &= (*part)->step_source != STEPS_NONE;
				hung |= (*part)->verdict == VERDICT_STUCK;
			}
		}
	}
	pair->allowance = pair->runs_measured ? LEAST_CHANGE : ASSUMED_RUN_SPREAD;
	pair->has_steps &= worked;
	if (!worked)
		return 0;
	if (pair->has_steps) {
		compare(pair, METRIC_STEP_TIME, false, &pair->step_time);
		compare(pair, METRIC_WORKING_TIME, false, &pair->working_time);
		compare(pair, METRIC_STARVED, false, &pair->starved);
		/* Faster steps before a hang are no win. */
		pair->outcome = hung ? OUTCOME_UNKNOWN : pair->step_time.outcome;
	}
	compare(pair, METRIC_STARVED, true, &pair->starved_share);
	compare(pair, METRIC_COMMUNICATION, !pair->has_steps, &pair->communication);
	return compare_causes(pair) ?: pair_compare_details(pair);
}

/* Among many ranks a few will differ by luck, so most must agree and none contradict. */
static enum outcome overall(const size_t counts[OUTCOMES], size_t pairs)
{
	if (counts[OUTCOME_BETTER] * 2 > pairs && !counts[OUTCOME_WORSE])
		return OUTCOME_BETTER;
	if (counts[OUTCOME_WORSE] * 2 > pairs && !counts[OUTCOME_BETTER])
		return OUTCOME_WORSE;
	if (counts[OUTCOME_BETTER] || counts[OUTCOME_WORSE])
		return OUTCOME_MIXED;
	return counts[OUTCOME_UNCLEAR] ? OUTCOME_UNCLEAR : OUTCOME_UNKNOWN;
}

static int note_damage(const struct session *session, int side, struct diff *diff)
{
	struct sentence note = { 0 };

	if (session->complete && !session->lost_events)
		return 0;
	say(&note, "The recording from %s the change is incomplete; `report` says what is missing.",
	    side_name(side));
	return VEC_PUSH(diff->notes, note);
}

int diff_make(const struct session sessions[SIDES], struct diff *diff)
{
	int err = diff_match(sessions, diff);

	VEC_FOR(pair, diff->pairs) {
		if (!err)
			err = pair_compare(pair);
		if (!err)
			err = pair_add_cautions(pair);
		diff->counts[pair->outcome]++;
	}
	for (int side = 0; !err && side < SIDES; side++)
		err = note_damage(&sessions[side], side, diff);
	diff->outcome = overall(diff->counts, diff->pairs.count);
	return err;
}

void pair_free(struct pair *pair)
{
	for (int side = 0; side < SIDES; side++) {
		VEC_FOR(run, pair->runs[side])
			VEC_FREE(run->parts);
		VEC_FREE(pair->runs[side]);
	}
	VEC_FREE(pair->causes);
	for (int kind = 0; kind < DETAIL_KINDS; kind++)
		VEC_FREE(pair->details[kind]);
	VEC_FREE(pair->cautions);
}

void diff_free(struct diff *diff)
{
	VEC_FOR(pair, diff->pairs)
		pair_free(pair);
	VEC_FREE(diff->pairs);
	VEC_FREE(diff->notes);
}
