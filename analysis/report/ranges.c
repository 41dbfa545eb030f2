#include <math.h>

#include "analysis/report/parts.h"
#include "analysis/support/text.h"
#include "analysis/verdict/moments.h"

#define SHOWN_RANGES 10
#define SHOWN_REASONS 6
#define NOTABLE_SHARE 0.02

static void print_heading(FILE *out)
{
	fprintf(out,
		"\nRanges; `report --range NAME` explains the slowest of one\n  %7s %9s %9s %9s  "
		"%s\n",
		"count", "median", "p99", "starved", "name");
}

static void print_row(const struct trace *trace, const struct range_total *range, FILE *out)
{
	fprintf(out, "  %7zu %9s %9s %9s  %s%s%s%s\n", range->lengths.count,
		duration_words(range->median_ns).text, duration_words(range->p99_ns).text,
		duration_words(range->starved_ns).text, range->name, range->domain ? " (" : "",
		trace_text(trace, range->domain), range->domain ? ")" : "");
}

int ranges_print(const struct findings *findings, FILE *out)
{
	size_t count = findings->ranges.totals.count;

	if (count)
		print_heading(out);
	for (size_t i = 0; i < MIN(count, SHOWN_RANGES); i++)
		print_row(findings->job->trace, &findings->ranges.totals.items[i], out);
	if (count > SHOWN_RANGES)
		fprintf(out, "  and %zu more; --json lists all\n", count - SHOWN_RANGES);
	return 0;
}

int ranges_write_json(const struct findings *findings, struct json_out *json)
{
	json_open(json, "ranges", '[');
	VEC_FOR(range, findings->ranges.totals) {
		json_open(json, NULL, '{');
		json_text(json, "name", range->name);
		json_text(json, "domain",
			  range->domain ? trace_text(findings->job->trace, range->domain)
					: "default");
		json_integer(json, "count", (int64_t)range->lengths.count);
		json_integer(json, "median_ns", llround(range->median_ns));
		json_integer(json, "p99_ns", llround(range->p99_ns));
		json_integer(json, "total_ns", llround(range->total_ns));
		json_integer(json, "starved_ns", llround(range->starved_ns));
		json_close(json, '}');
	}
	json_close(json, ']');
	return 0;
}

/* What the launch path did in one range, by cause, culprit and line. */
struct range_time {
	const struct findings *findings;
	struct blame_table reasons;
	double starved_ns;
};

static int add_moment(void *context, const struct moment *moment)
{
	struct range_time *time = context;
	struct thread_stack place = moment_place(time->findings, moment);
	struct path_step step = moment->path;

	if (step.slice.cause == CAUSE_HOST_CODE)
		step.slice.subject_type = SUBJECT_NONE;
	step.slice.python_stack = place.stack;
	time->starved_ns += moment->starved_ns;
	return blame_add(&time->reasons,
			 hash_mix(stack_line_key(&time->findings->job->trace->stacks, place.stack),
				  key_pair(step.slice.cause,
					   step.slice.subject_type ? step.slice.subject : 0)),
			 &step, (double)(step.slice.end_ns - step.slice.start_ns));
}

static int measure(struct findings *findings, struct interval range, struct range_time *out)
{
	int err = 0;

	*out = (struct range_time){ .findings = findings };
	VEC_FOR(covered, findings->covered) {
		if (!err && overlap_ns(covered->start_ns, covered->end_ns, range))
			err = moments_walk(findings, interval_within(*covered, range), add_moment,
					   out);
	}
	blame_sort(&out->reasons);
	out->reasons.blames.count = MIN(out->reasons.blames.count, SHOWN_REASONS);
	return err;
}

int range_print(struct findings *findings, const struct range_total *range, FILE *out)
{
	double length_ns = (double)(range->slowest.end_ns - range->slowest.start_ns);
	char culprit[CULPRIT_SIZE], where[CULPRIT_SIZE];
	struct range_time time;
	int err = measure(findings, range->slowest, &time);

	fprintf(out,
		"\nThe slowest of %zu \"%s\" took %s, against a median of %s. The NPU starved for "
		"%s of it.\n",
		range->lengths.count, range->name, duration_words(length_ns).text,
		duration_words(range->median_ns).text, duration_words(time.starved_ns).text);
	VEC_FOR(reason, time.reasons.blames) {
		if (reason->ns < NOTABLE_SHARE * length_ns)
			break;
		culprit_describe(findings->job, &reason->slice, culprit);
		where_describe(findings->job, reason->slice.python_stack, where);
		fprintf(out, "  %5s %9s  %-11s  %s%s%s\n",
			percent_words(reason->ns / length_ns).text, duration_words(reason->ns).text,
			cause_name(reason->slice.cause), culprit,
			!*where	   ? ""
			: *culprit ? ", in "
				   : "in ",
			where);
	}
	blame_table_free(&time.reasons);
	return err;
}

int range_write_json(struct findings *findings, const struct range_total *range,
		     struct json_out *json)
{
	char text[CULPRIT_SIZE];
	struct range_time time;
	int err = measure(findings, range->slowest, &time);

	json_open(json, "slowest_range", '{');
	json_text(json, "name", range->name);
	json_integer(json, "start_ns", (int64_t)range->slowest.start_ns);
	json_integer(json, "end_ns", (int64_t)range->slowest.end_ns);
	json_integer(json, "starved_ns", llround(time.starved_ns));
	json_open(json, "causes", '[');
	VEC_FOR(reason, time.reasons.blames) {
		json_open(json, NULL, '{');
		json_text(json, "cause", cause_name(reason->slice.cause));
		json_integer(json, "ns", llround(reason->ns));
		culprit_describe(findings->job, &reason->slice, text);
		json_text(json, "culprit", text);
		where_describe(findings->job, reason->slice.python_stack, text);
		json_text(json, "where", text);
		json_close(json, '}');
	}
	json_close(json, ']');
	json_close(json, '}');
	blame_table_free(&time.reasons);
	findings_release(findings);
	return err;
}
