#include "analysis/report/steps.h"

#include <inttypes.h>
#include <math.h>

#include "analysis/report/wording.h"

#define SHOWN_STEPS 12
#define SHOWN_SLOW_STEPS 5
#define BRIEF_SLOW_STEPS 2

void steps_print(const struct findings *findings, FILE *out)
{
	if (findings->steps.count < 2 || findings->steps.count > SHOWN_STEPS)
		return;
	fprintf(out, "\n  %6s %9s %9s %9s %6s %6s\n", step_word(findings), "length", "starved",
		"launches", "syncs", "copies");
	SPOOL_FOR(step, findings->steps)
		fprintf(out, "  %6" PRId64 " %9s %9s %9u %6u %6u\n", step->index,
			TIME(step_active_ns(step)), TIME(step->starved_ns), step->launches,
			step->syncs, step->copies);
}

void slow_steps_print(const struct findings *findings, bool is_verbose, FILE *out)
{
	const struct step *previous = NULL;

	for (int shown = 0; shown < (is_verbose ? SHOWN_SLOW_STEPS : BRIEF_SLOW_STEPS); shown++) {
		const struct step *next = NULL;

		SPOOL_FOR(step, findings->steps) {
			if (step->slow &&
			    (!previous || step_active_ns(step) < step_active_ns(previous)) &&
			    (!next || step_active_ns(step) > step_active_ns(next)))
				next = step;
		}
		if (!next)
			return;
		fprintf(out, "%s  step %-6" PRId64 " %9s  %s\n", shown ? "" : "\nSlow steps\n",
			next->index, TIME(step_active_ns(next)),
			word_slow_step(findings, next).text);
		previous = next;
	}
}

static double starved_share(const struct step_kind *kind)
{
	return kind->starved_ns / MAX(kind->mean_ns * (double)kind->count, 1);
}

void step_kinds_print(const struct findings *findings, FILE *out)
{
	const struct step_kinds *kinds = &findings->kinds;

	if (kinds->count < 2)
		return;
	fprintf(out, "\nKinds of step\n  %7s %9s %9s %8s  kind\n", "steps", "median", "p99",
		"starved");
	for (const struct step_kind *kind = kinds->items; kind < kinds->items + kinds->count;
	     kind++)
		fprintf(out, "  %7zu %9s %9s %8s  %s\n", kind->count, TIME(kind->median_ns),
			TIME(kind->p99_ns), percent_words(starved_share(kind)).text, kind->name);
}

void step_kinds_write_json(const struct findings *findings, struct json_out *json)
{
	const struct step_kinds *kinds = &findings->kinds;

	json_open(json, "step_kinds", '[');
	for (const struct step_kind *kind = kinds->items; kind < kinds->items + kinds->count;
	     kind++) {
		json_open(json, NULL, '{');
		json_text(json, "name", kind->name);
		json_integer(json, "count", (int64_t)kind->count);
		json_integer(json, "mean_ns", llround(kind->mean_ns));
		json_integer(json, "median_ns", llround(kind->median_ns));
		json_integer(json, "p99_ns", llround(kind->p99_ns));
		json_number(json, "starved_fraction", starved_share(kind));
		json_close(json, '}');
	}
	json_close(json, ']');
}
