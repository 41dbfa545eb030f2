#include "analysis/diff/wording.h"

#include <math.h>

#include "analysis/counters/words.h"
#include "analysis/support/text.h"

#define DETAILED_PAIRS 4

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
	if (change->unit == BYTES_HELD)
		return counter_words("_bytes", value);
	return change->unit == SHARE_OF_TIME ? percent_words(value) : duration_words(value);
}

static struct sentence word_signed(const struct change *change, double value)
{
	struct sentence sentence = { 0 };

	say(&sentence, "%c%s", value < 0 ? '-' : '+', value_words(change, fabs(value)).text);
	return sentence;
}

struct sentence word_pair(const struct pair *pair)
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

struct sentence word_diff(const struct diff *diff)
{
	struct sentence sentence = { 0 };

	if (diff->pairs.count == 1)
		return word_pair(diff->pairs.items);
	say(&sentence, "%s: of %zu jobs, %zu are faster and %zu slower beyond the noise",
	    outcomes[diff->outcome].words, diff->pairs.count, diff->counts[OUTCOME_BETTER],
	    diff->counts[OUTCOME_WORSE]);
	return sentence;
}

const char *outcome_name(enum outcome outcome)
{
	return outcomes[outcome].name;
}

struct sentence word_pair_name(const struct pair *pair)
{
	struct sentence name = { 0 };

	say(&name, "%s %d", pair->rank < 0 ? "NPU" : "rank",
	    pair->rank < 0 ? pair->device : pair->rank);
	return name;
}

struct sentence word_side(const struct pair *pair, int side)
{
	const struct findings *first = pair_first(pair, side);
	size_t steps = pair_steps(pair, side), runs = pair->runs[side].count;
	struct sentence sentence = word_job(first->job);

	if (first->step_source != STEPS_NONE)
		say(&sentence, ", %zu step%s", steps, steps == 1 ? "" : "s");
	if (runs > 1)
		say(&sentence, " in %zu runs", runs);
	else
		say(&sentence, ", %s", verdict_name(first->verdict));
	return sentence;
}

struct sentence word_method(const struct pair *pair)
{
	struct sentence sentence = { 0 };

	say(&sentence, "All times but the step's are estimates. A range holds their bounds, the "
		       "noise (95%%), ");
	say(&sentence,
	    pair->runs_measured ? "measured between runs, and %.0f%% of a step"
				: "and an assumed %.0f%% of a step for how runs differ",
	    100 * pair->allowance);
	say(&sentence, " (less for a small part). sd: the standard deviation between steps.");
	return sentence;
}

bool pair_is_detailed(const struct diff *diff, const struct pair *pair)
{
	const struct pair *first = diff->pairs.items;

	while (first->outcome != pair->outcome)
		first++;
	return diff->pairs.count <= DETAILED_PAIRS || first == pair;
}

struct table {
	const struct pair *pair;
	row_printer *print;
	FILE *out;
};

static void print_heading(const struct table *table, const char *title)
{
	table->print(table->pair,
		     &(struct table_row){
			     NULL, { title, "before", "after", "change", "range", "outcome" } },
		     table->out);
}

static void print_change(const struct table *table, const char *name, const struct change *change)
{
	struct sentence sides[SIDES] = { 0 }, range = { 0 },
			difference = word_signed(change, change->difference);

	for (int side = 0; side < SIDES; side++) {
		const struct figure *figure = &change->sides[side];

		say(&sides[side], "%s", value_words(change, figure->mean).text);
		if (figure->deviation > 0)
			say(&sides[side], " sd %s", value_words(change, figure->deviation).text);
	}
	if (change->outcome != OUTCOME_UNKNOWN)
		say(&range, "%s to %s", word_signed(change, change->low).text,
		    word_signed(change, change->high).text);
	table->print(
		table->pair,
		&(struct table_row){ change,
				     { name, sides[BEFORE].text, sides[AFTER].text, difference.text,
				       range.text, outcomes[change->outcome].words } },
		table->out);
}

static void print_details(const struct table *table, enum detail_kind kind, size_t most)
{
	static const char *const titles[DETAIL_KINDS] = { "device time", "starved in", "tensors" };
	const change_list *changes = &table->pair->details[kind];

	if (changes->count)
		print_heading(table, titles[kind]);
	for (size_t i = 0; i < MIN(changes->count, most); i++) {
		const struct change *change = &changes->items[i];
		struct sentence name = { 0 };

		say(&name, *change->file ? "%s (%s)" : "%s%s", change->name, change->file);
		print_change(table, name.text, change);
	}
}

void pair_print_rows(const struct pair *pair, size_t most, row_printer *print, FILE *out)
{
	const struct figure *waits = pair->communication.sides;
	const struct table table = { pair, print, out };

	print_heading(&table, pair->has_steps ? "mean of a step" : "share of time");
	if (pair->has_steps) {
		print_change(&table, "step time", &pair->step_time);
		if (pair_pauses(pair))
			print_change(&table, "  less no work", &pair->working_time);
		print_change(&table, "starved", &pair->starved);
	}
	VEC_FOR(cause, pair->causes) {
		struct sentence name = { 0 };

		say(&name, "  %s", cause_name(cause->metric));
		print_change(&table, name.text, cause);
	}
	print_change(&table, "starved share", &pair->starved_share);
	if (waits[BEFORE].mean > 0 || waits[AFTER].mean > 0)
		print_change(&table, "communication", &pair->communication);
	for (int kind = 0; kind < DETAIL_KINDS; kind++)
		print_details(&table, kind, most);
}
