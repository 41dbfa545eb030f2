/* Did a change help? Compares two sessions rank by rank. See docs/commands.md. */
#pragma once

#include "analysis/diff/spread.h"
#include "analysis/report/wording.h"
#include "analysis/verdict/session.h"

/* A cause, an operator or a function is listed from this share of the step on. */
#define LISTED_SHARE 0.005
/* Between runs, a part of the host's time varies this many times more than the step does. */
#define PART_VARIES_MORE 4

enum {
	BEFORE,
	AFTER,
	SIDES
};

enum outcome {
	OUTCOME_UNKNOWN, /* there is no spread to judge by */
	OUTCOME_UNCLEAR, /* the difference may be noise */
	OUTCOME_BETTER,
	OUTCOME_WORSE,
	OUTCOME_MIXED, /* only of a whole comparison */
	OUTCOMES,
};

enum change_unit {
	NS_PER_STEP,
	SHARE_OF_TIME,
	BYTES_HELD,
};

enum detail_kind {
	DETAIL_OPERATORS,
	DETAIL_FUNCTIONS,
	DETAIL_MEMORY,
	DETAIL_KINDS,
};

/* After less before. Less is better in every metric. */
struct change {
	bool made; /* not where a job did no work, or had no steps to measure by */
	unsigned metric;
	enum change_unit unit;
	const char *name, *file; /* of a detail; the session's */
	struct figure sides[SIDES];
	double difference, low, high;
	enum outcome outcome;
};

typedef VEC(struct change) change_list;

struct pair {
	int rank; /* -1: unknown, so that the device says which job it is */
	int device;
	run_list runs[SIDES];
	enum outcome outcome; /* that of the step time */
	bool has_steps; /* else only shares of the time are compared */
	bool runs_measured; /* the spread between runs is measured, not assumed */
	double allowance; /* for that spread, as a share of the step */
	struct change step_time, working_time, starved, starved_share, communication;
	change_list causes, details[DETAIL_KINDS]; /* largest difference first */
	VEC(struct sentence) cautions;
};

struct diff {
	VEC(struct pair) pairs;
	VEC(struct sentence) notes;
	enum outcome outcome;
	size_t counts[OUTCOMES]; /* of the pairs */
};

/* Fills a zeroed diff, which the caller frees also on failure, and before the sessions. */
int diff_make(const struct session sessions[SIDES], struct diff *diff);
void diff_free(struct diff *diff);

void diff_print(const struct diff *diff, FILE *out);
void diff_write_page(const struct diff *diff, FILE *out);
void diff_write_json(const struct diff *diff, FILE *out);

/* The stages of diff_make(). */
int diff_match(const struct session sessions[SIDES], struct diff *diff);
int pair_compare(struct pair *pair);
int pair_compare_details(struct pair *pair);
int pair_add_cautions(struct pair *pair);
void pair_free(struct pair *pair);

/* From its two means. A margin of NAN leaves the outcome unknown. */
void change_judge(struct change *change, double margin);
void changes_sort(change_list *changes);

static inline const char *side_name(int side)
{
	return side == BEFORE ? "before" : "after";
}

static inline const struct findings *pair_first(const struct pair *pair, int side)
{
	return pair->runs[side].items[0].parts.items[0];
}

size_t pair_steps(const struct pair *pair, int side);
/* Whether either side had no work at times. */
bool pair_pauses(const struct pair *pair);
/* In submissions per step, so that its steps may not be comparable. */
bool pair_differs_in_work(const struct pair *pair);
