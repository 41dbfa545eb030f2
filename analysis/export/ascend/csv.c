#include "analysis/export/ascend/csv.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define UNKNOWN "N/A"

void csv_raw(struct csv *csv, const char *cells)
{
	if (csv->in_row)
		putc_unlocked(',', csv->file);
	csv->in_row = true;
	fputs_unlocked(cells, csv->file);
}

static bool starts_formula(const char *text)
{
	text += strspn(text, " \"");
	return *text && strchr("=+-@", *text);
}

void csv_text(struct csv *csv, const char *text)
{
	bool quotes = strpbrk(text, "\",;");

	csv_raw(csv, quotes ? "\"" : "");
	for (const char *at = text; *at; at++) {
		/* Where spreadsheets split at semicolons, each part is a cell. */
		if ((at == text || at[-1] == ';') && starts_formula(at))
			putc_unlocked('\'', csv->file);
		if (*at == '"')
			putc_unlocked('"', csv->file);
		putc_unlocked(*at, csv->file);
	}
	if (quotes)
		putc_unlocked('"', csv->file);
}

void csv_count(struct csv *csv, int64_t value)
{
	csv_raw(csv, value < 0 ? UNKNOWN : "");
	if (value >= 0)
		fprintf(csv->file, "%" PRId64, value);
}

static void write_decimal(struct csv *csv, double value, int decimals)
{
	csv_raw(csv, isfinite(value) ? "" : UNKNOWN);
	if (isfinite(value))
		fprintf(csv->file, "%.*f", decimals, value);
}

void csv_number(struct csv *csv, double value)
{
	write_decimal(csv, value, value > 0 && value < 1 ? 6 : 3);
}

void csv_microseconds(struct csv *csv, double ns)
{
	write_decimal(csv, ns / NS_PER_US, 3);
}

void csv_timestamp(struct csv *csv, uint64_t epoch_ns)
{
	csv_raw(csv, "");
	fprintf(csv->file, "%llu.%03llu\t", epoch_ns / NS_PER_US, epoch_ns % NS_PER_US);
}

void csv_end_row(struct csv *csv)
{
	putc_unlocked('\n', csv->file);
	csv->in_row = false;
}

struct csv csv_begin(FILE *out, const char *header)
{
	struct csv csv = { .file = out };

	csv_raw(&csv, header);
	csv_end_row(&csv);
	return csv;
}
