/* A comparison as one page, which has no script and loads nothing. */
#include <math.h>

#include "analysis/diff/wording.h"

#define SHOWN_DETAILS 40

static const char opening[] =
	"<!doctype html>\n<html lang=en>\n<meta charset=utf-8>\n"
	"<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src "
	"'unsafe-inline'; img-src data:\">\n"
	"<link rel=icon href=data:,>\n<title>msprof-bpf diff</title>\n<style>\n"
	":root { color-scheme: light dark; }\n"
	"body { max-width: 1200px; margin: 24px auto; padding: 0 20px; font: 14px/1.5 Inter, "
	"system-ui, sans-serif; }\n"
	"h1 { font-size: 22px; line-height: 1.3; } h1::first-letter { text-transform: uppercase; "
	"}\n"
	"table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums; }\n"
	"th { padding-top: 22px !important; color: GrayText; font-size: 12px; }\n"
	"th, td { padding: 5px 10px; border-bottom: 1px solid #8883; text-align: right; "
	"white-space: nowrap; }\n"
	"tr > :first-child { text-align: left; white-space: pre-wrap; overflow-wrap: anywhere; }\n"
	".better { --ink: #148154; } .worse { --ink: #d6383f; }\n"
	"h1, td:nth-child(6) { color: var(--ink); font-weight: 700; }\n"
	".range { width: 200px; background: linear-gradient(#888, #888) center / 1px 100% "
	"no-repeat; }\n"
	".range div { min-width: 3px; height: 9px; border-radius: 3px; background: var(--ink, "
	"#999); }\n"
	"</style>\n";

static void print_element(FILE *out, const char *tag, const char *class, const char *text)
{
	fprintf(out, class ? "<%s class=%s>" : "<%s>", tag, class);
	for (; *text; text++) {
		if (strchr("<>&", *text))
			fprintf(out, "&#%d;", *text);
		else
			fputc(*text, out);
	}
	fprintf(out, "</%s>\n", tag);
}

/* The bar's half is the longer step, or for memory the larger side. */
static double percent_along(const struct pair *pair, const struct change *change, double value)
{
	const struct figure *whole =
		change->unit == NS_PER_STEP ? pair->step_time.sides : change->sides;
	double scale = change->unit == SHARE_OF_TIME
			       ? 1
			       : fmax(fmax(whole[BEFORE].mean, whole[AFTER].mean), 1);

	return 50 + 50 * fmax(-1, fmin(1, value / scale));
}

static void print_row(const struct pair *pair, const struct table_row *row, FILE *out)
{
	const struct change *change = row->change;

	fprintf(out, "<tr class=%s>", change ? outcome_name(change->outcome) : "heading");
	for (int column = 0; column < COLUMNS; column++)
		print_element(out, change ? "td" : "th", NULL, row->cells[column]);
	if (change && change->outcome != OUTCOME_UNKNOWN)
		fprintf(out, "<td class=range><div style=\"margin: 0 %.1f%% 0 %.1f%%\"></div>\n",
			100 - percent_along(pair, change, change->high),
			percent_along(pair, change, change->low));
}

static void print_pair(const struct pair *pair, FILE *out)
{
	print_element(out, "h2", NULL, word_pair_name(pair).text);
	for (int side = 0; side < SIDES; side++) {
		fprintf(out, "<div><b>%s</b> ", side_name(side));
		print_element(out, "span", NULL, word_side(pair, side).text);
		fputs("</div>\n", out);
	}
	if (pair->starved_share.made) {
		fputs("<table>\n", out);
		pair_print_rows(pair, SHOWN_DETAILS, print_row, out);
		fputs("</table>\n", out);
		print_element(out, "p", NULL, word_method(pair).text);
	}
	VEC_FOR(caution, pair->cautions)
		print_element(out, "p", NULL, caution->text);
}

void diff_write_page(const struct diff *diff, FILE *out)
{
	fputs(opening, out);
	print_element(out, "h1", outcome_name(diff->outcome), word_diff(diff).text);
	VEC_FOR(pair, diff->pairs) {
		struct sentence line = word_pair_name(pair);

		say(&line, ": %s", word_pair(pair).text);
		if (diff->pairs.count > 1)
			print_element(out, "div", NULL, line.text);
	}
	VEC_FOR(pair, diff->pairs) {
		if (pair_is_detailed(diff, pair))
			print_pair(pair, out);
	}
	VEC_FOR(note, diff->notes)
		print_element(out, "p", NULL, note->text);
}
