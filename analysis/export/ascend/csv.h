/* Writes CSV as the vendor does. No text in it becomes a formula in a spreadsheet. */
#pragma once

#include <stdio.h>

#include "analysis/support/base.h"

struct csv {
	FILE *file;
	bool in_row;
};

/* Writes the header. */
struct csv csv_begin(FILE *out, const char *header);
/* The text must be printable. */
void csv_text(struct csv *csv, const char *text);
/* Cells that are CSV already, such as a header. */
void csv_raw(struct csv *csv, const char *cells);
/* A negative one gives N/A. */
void csv_count(struct csv *csv, int64_t value);
/* In both, NaN gives N/A. */
void csv_number(struct csv *csv, double value);
void csv_microseconds(struct csv *csv, double ns);
/* The vendor's tab after it keeps a spreadsheet from rounding it. */
void csv_timestamp(struct csv *csv, uint64_t epoch_ns);
void csv_end_row(struct csv *csv);
