/* A comparison, for people and for programs. */
#include "analysis/diff/wording.h"
#include "analysis/report/wrap.h"
#include "analysis/support/json_out.h"

#define SCHEMA 1
#define SHOWN_DETAILS 4
#define NAME_WIDTH 15

static void print_row(const struct pair *pair, const struct table_row *row, FILE *out)
{
	const char *const *cells = row->cells, *name = cells[COLUMN_NAME];

	(void)pair;
	if (!row->change)
		fputc('\n', out);
	if (strlen(name) > NAME_WIDTH)
		fprintf(out, "  %s\n", name);
	fprintf(out, "  %-*s %20s %20s %10s %22s  %s\n", NAME_WIDTH,
		strlen(name) > NAME_WIDTH ? "" : name, cells[COLUMN_BEFORE], cells[COLUMN_AFTER],
		cells[COLUMN_CHANGE], cells[COLUMN_RANGE], cells[COLUMN_OUTCOME]);
}

static void print_pair(const struct pair *pair, FILE *out)
{
	for (int side = 0; side < SIDES; side++)
		fprintf(out, "  %-7s %s\n", side_name(side), word_side(pair, side).text);
	if (pair->starved_share.made) {
		pair_print_rows(pair, SHOWN_DETAILS, print_row, out);
		fputc('\n', out);
		print_wrapped(out, "", 2, word_method(pair).text);
	}
	VEC_FOR(caution, pair->cautions)
		fprintf(out, "\n  %s\n", caution->text);
}

void diff_print(const struct diff *diff, FILE *out)
{
	fprintf(out, "%s\n", word_diff(diff).text);
	VEC_FOR(pair, diff->pairs) {
		if (diff->pairs.count > 1)
			fprintf(out, "  %s: %s\n", word_pair_name(pair).text, word_pair(pair).text);
	}
	VEC_FOR(pair, diff->pairs) {
		if (!pair_is_detailed(diff, pair))
			continue;
		fputc('\n', out);
		print_pair(pair, out);
	}
	VEC_FOR(note, diff->notes)
		fprintf(out, "%s  - %s\n", note == diff->notes.items ? "\nNotes\n" : "",
			note->text);
}

static void write_change_keys(struct json_out *json, const struct change *change)
{
	static const char *const units[] = {
		[NS_PER_STEP] = "ns_per_step", [SHARE_OF_TIME] = "share", [BYTES_HELD] = "bytes"
	};

	json_text(json, "unit", units[change->unit]);
	for (int side = 0; side < SIDES; side++) {
		json_open(json, side_name(side), '{');
		json_number(json, "mean", change->sides[side].mean);
		json_number(json, "deviation", change->sides[side].deviation);
		json_close(json, '}');
	}
	json_number(json, "change", change->difference);
	json_number(json, "low", change->low);
	json_number(json, "high", change->high);
	json_text(json, "outcome", outcome_name(change->outcome));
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

static void write_details(struct json_out *json, const struct pair *pair)
{
	static const char *const keys[DETAIL_KINDS] = { "operators", "functions", "memory" };

	for (int kind = 0; kind < DETAIL_KINDS; kind++) {
		json_open(json, keys[kind], '[');
		VEC_FOR(change, pair->details[kind]) {
			json_open(json, NULL, '{');
			json_text(json, "name", change->name);
			if (kind == DETAIL_FUNCTIONS)
				json_text(json, "file", change->file);
			write_change_keys(json, change);
			json_close(json, '}');
		}
		json_close(json, ']');
	}
}

static void write_pair(struct json_out *json, const struct pair *pair)
{
	json_open(json, NULL, '{');
	json_if_known(json, "rank", pair->rank);
	json_text(json, "outcome", outcome_name(pair->outcome));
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
	write_details(json, pair);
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
	json_text(&json, "outcome", outcome_name(diff->outcome));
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
