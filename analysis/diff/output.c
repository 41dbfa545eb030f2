/* A comparison, for people and for programs. */
#include <math.h>

#include "analysis/diff/diff.h"
#include "analysis/support/json_out.h"
#include "analysis/support/text.h"

#define SCHEMA 1
/* With more pairs, each gets a line, and only the first of each outcome its table. */
#define DETAILED_PAIRS 4
#define ROW "  %-15s %20s %20s %10s %22s  %s\n"

static const struct {
	const char *name, *words;
} outcomes[OUTCOMES] = {
	[OUTCOME_UNKNOWN] = { "unknown", "cannot tell" },
	[OUTCOME_UNCLEAR] = { "unclear", "no clear change" },
	[OUTCOME_BETTER] = { "better", "better" },
	[OUTCOME_WORSE] = { "worse", "worse" },
	[OUTCOME_MIXED] = { "mixed", "mixed" },
};

static struct words value_words(const struct change *change, double value)
{
	return change->is_share ? percent_words(value) : duration_words(value);
}

static struct sentence word_signed(const struct change *change, double value)
{
	struct sentence sentence = { 0 };

	say(&sentence, "%c%s", value < 0 ? '-' : '+', value_words(change, fabs(value)).text);
	return sentence;
}

static struct sentence word_pair(const struct pair *pair)
{
	const struct change *change = &pair->step_time;
	double before_ns = change->sides[BEFORE].mean;
	struct sentence sentence = { 0 };

	say(&sentence, "%s", outcomes[pair->outcome].words);
	if (!pair->has_steps)
		return sentence;
	say(&sentence, ": a step went from %s to %s", duration_words(before_ns).text,
	    duration_words(change->sides[AFTER].mean).text);
	if (pair->outcome != OUTCOME_UNKNOWN)
		say(&sentence, " (%+.1f%%, between %+.1f%% and %+.1f%%)",
		    100 * change->difference / before_ns, 100 * change->low / before_ns,
		    100 * change->high / before_ns);
	VEC_FOR(cause, pair->causes) {
		if (cause->outcome == pair->outcome && pair->outcome >= OUTCOME_BETTER) {
			say(&sentence, ", with %s starved time from %s",
			    pair->outcome == OUTCOME_BETTER ? "less" : "more",
			    cause_name(cause->metric));
			break;
		}
	}
	if (pair_differs_in_work(pair))
		say(&sentence, "; but the steps may not be the same work");
	return sentence;
}

static struct sentence word_diff(const struct diff *diff)
{
	struct sentence sentence = { 0 };

	if (diff->pairs.count == 1)
		return word_pair(diff->pairs.items);
	say(&sentence, "%s: of %zu jobs, %zu are faster and %zu slower beyond the noise",
	    outcomes[diff->outcome].words, diff->pairs.count, diff->counts[OUTCOME_BETTER],
	    diff->counts[OUTCOME_WORSE]);
	return sentence;
}

static void print_change(const char *name, const struct change *change, FILE *out)
{
	struct sentence sides[SIDES] = { 0 }, range = { 0 };

	for (int side = 0; side < SIDES; side++) {
		const struct figure *figure = &change->sides[side];

		say(&sides[side], "%s", value_words(change, figure->mean).text);
		if (figure->deviation > 0)
			say(&sides[side], " sd %s", value_words(change, figure->deviation).text);
	}
	if (change->outcome != OUTCOME_UNKNOWN)
		say(&range, "%s to %s", word_signed(change, change->low).text,
		    word_signed(change, change->high).text);
	fprintf(out, ROW, name, sides[BEFORE].text, sides[AFTER].text,
		word_signed(change, change->difference).text, range.text,
		outcomes[change->outcome].words);
}

static void print_table(const struct pair *pair, FILE *out)
{
	const struct figure *waits = pair->communication.sides;

	fprintf(out, "\n" ROW, pair->has_steps ? "mean of a step" : "share of time", "before",
		"after", "change", "range", "outcome");
	if (pair->has_steps) {
		print_change("step time", &pair->step_time, out);
		if (pair_pauses(pair))
			print_change("  less no work", &pair->working_time, out);
		print_change("starved", &pair->starved, out);
	}
	VEC_FOR(cause, pair->causes) {
		struct sentence name = { 0 };

		say(&name, "  %s", cause_name(cause->metric));
		print_change(name.text, cause, out);
	}
	print_change("starved share", &pair->starved_share, out);
	if (waits[BEFORE].mean > 0 || waits[AFTER].mean > 0)
		print_change("communication", &pair->communication, out);
	fprintf(out,
		"\n  Starved times are estimates. A range holds their bounds, the noise (95%%), ");
	if (pair->runs_measured)
		fprintf(out, "measured between\n  runs, and %.0f%% of a step",
			100 * pair->allowance);
	else
		fprintf(out, "and an assumed\n  %.0f%% of a step for how runs differ",
			100 * pair->allowance);
	fprintf(out, ". sd: the standard deviation between steps.\n");
}

static void print_pair(const struct pair *pair, FILE *out)
{
	for (int side = 0; side < SIDES; side++) {
		const struct findings *first = pair_first(pair, side);
		size_t steps = pair_steps(pair, side), runs = pair->runs[side].count;

		fprintf(out, "  %-7s %s", side_name(side), word_job(first->job).text);
		if (first->step_source != STEPS_NONE)
			fprintf(out, ", %zu step%s", steps, steps == 1 ? "" : "s");
		if (runs > 1)
			fprintf(out, " in %zu runs\n", runs);
		else
			fprintf(out, ", %s\n", verdict_name(first->verdict));
	}
	if (pair->starved_share.made)
		print_table(pair, out);
	VEC_FOR(caution, pair->cautions)
		fprintf(out, "\n  %s\n", caution->text);
}

void diff_print(const struct diff *diff, FILE *out)
{
	bool shown[OUTCOMES] = { false };

	fprintf(out, "%s\n", word_diff(diff).text);
	VEC_FOR(pair, diff->pairs) {
		if (diff->pairs.count > 1)
			fprintf(out, "  %s %d: %s\n", pair->rank < 0 ? "NPU" : "rank",
				pair->rank < 0 ? pair->device : pair->rank, word_pair(pair).text);
	}
	VEC_FOR(pair, diff->pairs) {
		if (diff->pairs.count > DETAILED_PAIRS && shown[pair->outcome])
			continue;
		shown[pair->outcome] = true;
		fputc('\n', out);
		print_pair(pair, out);
	}
	VEC_FOR(note, diff->notes)
		fprintf(out, "%s  - %s\n", note == diff->notes.items ? "\nNotes\n" : "",
			note->text);
}

static void write_change_keys(struct json_out *json, const struct change *change)
{
	json_text(json, "unit", change->is_share ? "share" : "ns_per_step");
	for (int side = 0; side < SIDES; side++) {
		json_open(json, side_name(side), '{');
		json_number(json, "mean", change->sides[side].mean);
		json_number(json, "deviation", change->sides[side].deviation);
		json_close(json, '}');
	}
	json_number(json, "change", change->difference);
	json_number(json, "low", change->low);
	json_number(json, "high", change->high);
	json_text(json, "outcome", outcomes[change->outcome].name);
}

static void write_change(struct json_out *json, const char *key, const struct change *change)
{
	if (!change->made) {
		json_raw(json, key, "null");
		return;
	}
	json_open(json, key, '{');
	write_change_keys(json, change);
	json_close(json, '}');
}

static void write_side(struct json_out *json, const struct pair *pair, int side)
{
	const struct findings *first = pair_first(pair, side);

	json_open(json, side_name(side), '{');
	json_integer(json, "pid", first->job->pid);
	json_text(json, "verdict", verdict_name(first->verdict));
	json_text(json, "source", basis_name(first->basis));
	json_integer(json, "runs", (int64_t)pair->runs[side].count);
	json_integer(json, "steps",
		     first->step_source == STEPS_NONE ? 0 : (int64_t)pair_steps(pair, side));
	json_close(json, '}');
}

static void write_pair(struct json_out *json, const struct pair *pair)
{
	json_open(json, NULL, '{');
	json_if_known(json, "rank", pair->rank);
	json_text(json, "outcome", outcomes[pair->outcome].name);
	json_text(json, "summary", word_pair(pair).text);
	for (int side = 0; side < SIDES; side++)
		write_side(json, pair, side);
	json_text(json, "run_spread", pair->runs_measured ? "measured" : "assumed");
	json_number(json, "allowance", pair->allowance);
	write_change(json, "step_time", &pair->step_time);
	write_change(json, "working_time", &pair->working_time);
	write_change(json, "starved", &pair->starved);
	write_change(json, "starved_share", &pair->starved_share);
	write_change(json, "communication", &pair->communication);
	json_open(json, "causes", '[');
	VEC_FOR(cause, pair->causes) {
		json_open(json, NULL, '{');
		json_text(json, "cause", cause_name(cause->metric));
		write_change_keys(json, cause);
		json_close(json, '}');
	}
	json_close(json, ']');
	json_open(json, "cautions", '[');
	VEC_FOR(caution, pair->cautions)
		json_text(json, NULL, caution->text);
	json_close(json, ']');
	json_close(json, '}');
}

void diff_write_json(const struct diff *diff, FILE *out)
{
	struct json_out json = { .file = out, .indented_levels = 4 };

	json_open(&json, NULL, '{');
	json_integer(&json, "schema", SCHEMA);
	json_text(&json, "outcome", outcomes[diff->outcome].name);
	json_text(&json, "summary", word_diff(diff).text);
	json_open(&json, "jobs", '[');
	VEC_FOR(pair, diff->pairs)
		write_pair(&json, pair);
	json_close(&json, ']');
	json_open(&json, "notes", '[');
	VEC_FOR(note, diff->notes)
		json_text(&json, NULL, note->text);
	json_close(&json, ']');
	json_close(&json, '}');
}
