/* A comparison's sentences and tables, as the text and the page both give them. */
#pragma once

#include "analysis/diff/diff.h"

const char *outcome_name(enum outcome outcome);
struct sentence word_diff(const struct diff *diff);
struct sentence word_pair(const struct pair *pair);
/* "rank 3" */
struct sentence word_pair_name(const struct pair *pair);
struct sentence word_side(const struct pair *pair, int side);
/* What the ranges hold. */
struct sentence word_method(const struct pair *pair);
/* Of many pairs, only the first of each outcome gets its tables. */
bool pair_is_detailed(const struct diff *diff, const struct pair *pair);

enum {
	COLUMN_NAME,
	COLUMN_BEFORE,
	COLUMN_AFTER,
	COLUMN_CHANGE,
	COLUMN_RANGE,
	COLUMN_OUTCOME,
	COLUMNS
};

struct table_row {
	const struct change *change; /* NULL in the heading that opens a table */
	const char *cells[COLUMNS];
};

typedef void row_printer(const struct pair *pair, const struct table_row *row, FILE *out);

/* `most` is for the operators, and for the functions. */
void pair_print_rows(const struct pair *pair, size_t most, row_printer *print, FILE *out);
