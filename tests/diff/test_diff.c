/* Holds diff's statistics to made-up runs whose truth is known. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "analysis/diff/diff.h"

#define STEP_NS 50e6
#define TRIALS 400

struct scenario {
	const char *name;
	int steps, runs;
	double step_noise, correlation, run_noise; /* noise is a share of the step */
	double change;
	double least_better, most_better; /* shares of the trials */
	double most_worse;
};

static double gaussian(void)
{
	static unsigned short seed[3] = { 1, 2, 3 };
	double radius = sqrt(-2 * log(1 - erand48(seed)));

	return radius * cos(2 * M_PI * erand48(seed));
}

/* Each step is starved, by sleep, for all but 30 ms. */
static struct findings *make_run(const struct scenario *scenario, double change)
{
	static struct trace empty;
	static const struct job no_gauges = { .trace = &empty };
	struct findings *findings = calloc(1, sizeof(*findings));
	double level = 1 + change + scenario->run_noise * gaussian(), wobble = gaussian();

	if (!findings)
		abort();
	findings->job = &no_gauges;
	findings->step_source = STEPS_MARKER;
	for (int i = 0; i < scenario->steps; i++) {
		struct step step = { .end_ns = STEP_NS * (level + scenario->step_noise * wobble) };

		step.starved_ns = fmax(0, (double)step.end_ns - 30e6);
		step.starved_by_cause[CAUSE_SLEEP] = step.starved_ns;
		step.host_ns[CAUSE_SLEEP] = step.starved_ns;
		assert_int_equal(VEC_PUSH(findings->steps, step), 0);
		wobble = scenario->correlation * wobble +
			 sqrt(1 - pow(scenario->correlation, 2)) * gaussian();
	}
	return findings;
}

static void add_run(struct pair *pair, int side, const struct findings *findings)
{
	struct run run = { 0 };

	assert_int_equal(VEC_PUSH(run.parts, findings), 0);
	assert_int_equal(VEC_PUSH(pair->runs[side], run), 0);
}

static void free_pair_and_runs(struct pair *pair)
{
	for (int side = 0; side < SIDES; side++) {
		VEC_FOR(run, pair->runs[side]) {
			free(run->parts.items[0]->steps.items);
			free((void *)run->parts.items[0]);
		}
	}
	pair_free(pair);
}

static enum outcome try_once(const struct scenario *scenario)
{
	struct pair pair = { 0 };

	for (int i = 0; i < scenario->runs; i++) {
		add_run(&pair, BEFORE, make_run(scenario, 0));
		add_run(&pair, AFTER, make_run(scenario, scenario->change));
	}
	assert_int_equal(pair_compare(&pair), 0);
	free_pair_and_runs(&pair);
	return pair.outcome;
}

static void test_noise_is_no_win_and_a_win_is_found(void **state)
{
	static const struct scenario scenarios[] = {
		{ "same, independent steps", 100, 1, 0.1, 0, 0, 0, 0, 0.01, 0.01 },
		{ "same, correlated steps", 100, 1, 0.1, 0.9, 0, 0, 0, 0.03, 0.03 },
		{ "same, three steps", 3, 1, 0.1, 0.5, 0, 0, 0, 0.05, 0.05 },
		{ "same, runs differ by 2%", 1000, 1, 0.02, 0, 0.02, 0, 0, 0.06, 0.06 },
		{ "same, five runs differ by 8%", 30, 5, 0.02, 0, 0.08, 0, 0, 0.04, 0.04 },
		{ "20% faster", 30, 1, 0.05, 0.5, 0.02, -0.2, 0.95, 1, 0 },
		{ "3% faster, one run", 100, 1, 0.02, 0.5, 0.005, -0.03, 0, 0.01, 0 },
		{ "3% faster, five runs", 100, 5, 0.02, 0.5, 0.005, -0.03, 0.95, 1, 0 },
		{ "twice as fast, one step", 1, 1, 0, 0, 0, -0.5, 0, 0, 0 },
		{ "30% faster, three runs of one step", 1, 3, 0.02, 0, 0, -0.3, 0.95, 1, 0 },
	};

	(void)state;
	for (const struct scenario *s = scenarios; s < scenarios + ARRAY_SIZE(scenarios); s++) {
		double counts[OUTCOMES] = { 0 }, better, worse;

		for (int trial = 0; trial < TRIALS; trial++)
			counts[try_once(s)]++;
		better = counts[OUTCOME_BETTER] / TRIALS;
		worse = counts[OUTCOME_WORSE] / TRIALS;
		print_message("%-36s better %5.1f%%  worse %5.1f%%\n", s->name, 100 * better,
			      100 * worse);
		if (better < s->least_better || better > s->most_better || worse > s->most_worse)
			fail_msg("'%s' is judged wrongly too often", s->name);
	}
}

static void test_what_was_not_seen_is_no_win(void **state)
{
	static const struct scenario steady = { .steps = 20 };
	static const struct {
		const char *name;
		double high; /* of the starved share after */
		enum verdict verdict;
		enum step_source steps;
		enum outcome overall, starved;
	} cases[] = {
		{ "narrow bounds", 0.02, VERDICT_UNKNOWN, STEPS_MARKER, OUTCOME_BETTER,
		  OUTCOME_BETTER },
		{ "wide bounds", 0.9, VERDICT_UNKNOWN, STEPS_MARKER, OUTCOME_BETTER,
		  OUTCOME_UNCLEAR },
		{ "it hung", 0.02, VERDICT_STUCK, STEPS_MARKER, OUTCOME_UNKNOWN, OUTCOME_BETTER },
		{ "no steps", 0.02, VERDICT_UNKNOWN, STEPS_NONE, OUTCOME_UNKNOWN, OUTCOME_BETTER },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct findings *after = make_run(&steady, -0.4);
		struct pair pair = { 0 };

		after->starved_high = cases[i].high;
		after->verdict = cases[i].verdict;
		after->step_source = cases[i].steps;
		add_run(&pair, BEFORE, make_run(&steady, 0));
		add_run(&pair, AFTER, after);
		assert_int_equal(pair_compare(&pair), 0);
		free_pair_and_runs(&pair);
		if (pair.outcome != cases[i].overall ||
		    pair.starved_share.outcome != cases[i].starved)
			fail_msg("%s: outcomes %d and %d", cases[i].name, pair.outcome,
				 pair.starved_share.outcome);
	}
}

static void test_a_small_cause_has_a_range_of_its_own_size(void **state)
{
	static const struct scenario steady = { .steps = 20 };
	struct findings *before = make_run(&steady, 0);
	struct pair pair = { 0 };
	struct change gone;

	(void)state;
	VEC_FOR(step, before->steps)
		step->starved_by_cause[CAUSE_GC] = (float)(step->host_ns[CAUSE_GC] = 745000);
	add_run(&pair, BEFORE, before);
	add_run(&pair, AFTER, make_run(&steady, 0));
	assert_int_equal(pair_compare(&pair), 0);
	gone = pair.causes.items[0];
	free_pair_and_runs(&pair);
	assert_int_equal(gone.metric, CAUSE_GC);
	assert_int_equal(gone.outcome, OUTCOME_BETTER);
	assert_true(gone.low > -900e3 && gone.high < -590e3);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_noise_is_no_win_and_a_win_is_found),
		cmocka_unit_test(test_what_was_not_seen_is_no_win),
		cmocka_unit_test(test_a_small_cause_has_a_range_of_its_own_size),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
