/* Why a comparison cannot tell or may mislead, and what to record instead. */
#include <math.h>

#include "analysis/diff/diff.h"
#include "analysis/support/text.h"

#define WORK_TOLERANCE 0.1
#define ADVISED_STEPS 30

/* Says what is wrong with the first job that gives no step time. */
static void check_jobs(const struct pair *pair, struct sentence *caution)
{
	for (int side = 0; side < SIDES; side++) {
		VEC_FOR(run, pair->runs[side]) {
			const struct findings *last = run->parts.items[run->parts.count - 1];

			if (caution->length)
				return;
			if (!run_steps(run) || last->verdict == VERDICT_STUCK)
				say(caution,
				    "The job %s the change did not run properly (%s). Record it "
				    "while "
				    "it works.",
				    side_name(side), word_verdict(last).text);
			else if (last->step_source == STEPS_NONE)
				say(caution,
				    "No steps were found %s the change, so only shares of the time "
				    "are compared, which say nothing of speed. Record for longer, "
				    "or "
				    "name the operator that ends a step with --step-op.",
				    side_name(side));
		}
	}
}

bool pair_differs_in_work(const struct pair *pair)
{
	double before = pair_first(pair, BEFORE)->kinds.items[0].submissions;
	double after = pair_first(pair, AFTER)->kinds.items[0].submissions;

	return pair->has_steps && fabs(after - before) > WORK_TOLERANCE * fmax(before, after);
}

static void check_work(const struct pair *pair, struct sentence *caution)
{
	if (pair_differs_in_work(pair))
		say(caution,
		    "A step has %u submissions before and %u after. Unless your change did that, "
		    "the steps are not the same work: cut both alike with --step-op.",
		    pair_first(pair, BEFORE)->kinds.items[0].submissions,
		    pair_first(pair, AFTER)->kinds.items[0].submissions);
}

static void check_pauses(const struct pair *pair, struct sentence *caution)
{
	if (pair_pauses(pair))
		say(caution,
		    "The step time includes pauses with no work, and so depends on the load. "
		    "Without "
		    "them, a step went from %s to %s. Record both sides under the same, full load.",
		    duration_words(pair->working_time.sides[BEFORE].mean).text,
		    duration_words(pair->working_time.sides[AFTER].mean).text);
}

static void check_spread(const struct pair *pair, struct sentence *caution)
{
	const struct change *change = &pair->step_time;
	double margin = figures_margin(&change->sides[BEFORE], &change->sides[AFTER]);

	if (!pair->has_steps)
		return;
	if (change->outcome == OUTCOME_UNKNOWN)
		say(caution,
		    "Fewer than %d steps have no spread, so any difference may be noise. Record "
		    "both sides with --active %d.",
		    LEAST_REPEATS, ADVISED_STEPS);
	else if (change->outcome != OUTCOME_UNCLEAR)
		return;
	else if (pair->runs_measured)
		say(caution, "To see a smaller change, record more runs of each side.");
	else if (margin > pair->allowance * change->sides[BEFORE].mean)
		say(caution,
		    "The steps vary too much to see a smaller change. Record more of them, "
		    "or leave out a warm-up with --steps.");
	else
		say(caution,
		    "To see a smaller change, start the job %d times or more for each side, and "
		    "give "
		    "diff two directories of those captures.",
		    LEAST_REPEATS);
}

static void check_evidence(const struct pair *pair, struct sentence *caution)
{
	for (int side = 0; side < SIDES && !caution->length; side++) {
		const struct findings *findings = pair_first(pair, side);

		if (findings->active_ns &&
		    findings->starved_high - findings->starved_low > 2 * VERDICT_THRESHOLD)
			say(caution,
			    "Starvation %s the change is only known to be %s to %s (source: %s). "
			    "Record more steps, on a host where the driver's queues can be read.",
			    side_name(side), percent_words(findings->starved_low).text,
			    percent_words(findings->starved_high).text,
			    basis_name(findings->basis));
	}
}

static bool differ_in(const struct pair *pair, const char *property)
{
	const char *before = trace_property(pair_first(pair, BEFORE)->job->trace, property);
	const char *after = trace_property(pair_first(pair, AFTER)->job->trace, property);

	return before && after ? strcmp(before, after) != 0 : before != after;
}

static void check_host(const struct pair *pair, struct sentence *caution)
{
	if (differ_in(pair, PROPERTY_HOST))
		say(caution,
		    "The sides ran on different hosts, which alone may be the difference.");
}

static void check_probes(const struct pair *pair, struct sentence *caution)
{
	if (differ_in(pair, PROPERTY_WITH_STACK) || differ_in(pair, PROPERTY_NO_SCHEDULER))
		say(caution, "The sides were recorded with different probes, which differ in cost "
			     "and in the causes they see. Record both alike.");
}

int pair_add_cautions(struct pair *pair)
{
	static void (*const checks[])(const struct pair *, struct sentence *) = {
		check_jobs,	check_work, check_pauses, check_spread,
		check_evidence, check_host, check_probes,
	};

	for (size_t i = 0; i < ARRAY_SIZE(checks); i++) {
		struct sentence caution = { 0 };

		checks[i](pair, &caution);
		if (caution.length && VEC_PUSH(pair->cautions, caution))
			return -ENOMEM;
	}
	return 0;
}
