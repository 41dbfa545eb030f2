#include <inttypes.h>
#include <math.h>

#include "analysis/report/code.h"
#include "analysis/report/colours.h"
#include "analysis/report/counters.h"
#include "analysis/report/device.h"
#include "analysis/report/parts.h"
#include "analysis/report/placement.h"
#include "analysis/report/report.h"
#include "analysis/report/steps.h"
#include "analysis/report/waits.h"
#include "analysis/report/wording.h"
#include "analysis/report/wrap.h"
#include "analysis/support/text.h"
#include "analysis/verdict/device_limit.h"
#include "analysis/verdict/light_figures.h"

#define SHOWN_CAUSES 6
#define BRIEF_CAUSES 3
#define SHOWN_OPERATORS 10
#define ADVICE_SHARE 0.15
#define NOTABLE_SHARE 0.02

static void print_other_shares(const struct findings *findings, FILE *out)
{
	struct seen seen = findings_seen(findings);

	VEC_FOR(device, findings->devices) {
		struct starved_share share = starved_total_share(&device->total);

		fprintf(out, "  %s starved for %s (%s to %s)\n", name_device(device).text,
			percent_words(share.fraction).text, percent_words(share.low).text,
			percent_words(share.high).text);
	}
	if (seen.steps > (int64_t)findings->steps.count)
		fprintf(out, "  all %" PRId64 " steps seen: starved for an estimated %s\n",
			seen.steps, percent_words(seen.starved_fraction).text);
}

static void print_set_apart(const struct findings *findings, const char *what, uint64_t ns,
			    FILE *out)
{
	double share = (double)ns /
		       (double)(findings->active_ns + findings->no_work_ns + findings->startup_ns +
				findings->deep_ns + findings->shutdown_ns);

	if (share >= NOTABLE_SHARE)
		fprintf(out, "  %s: %s (%s of the time), left out of all figures\n", what, TIME(ns),
			percent_words(share).text);
}

static void print_summary(const struct findings *findings, FILE *out)
{
	bool exact = findings->basis == BASIS_TASK_LOG, proofs = findings->basis == BASIS_SYNCS;
	struct device_limit limit = device_limit_find(findings);

	fprintf(out, "  %" PRIu64 " submissions in %s", findings->submissions,
		TIME(findings->active_ns));
	if (findings->step_source == STEPS_NONE)
		fprintf(out, "; no steps found\n");
	else
		fprintf(out, "; %zu step%s (%s), median %s, p99 %s\n", findings->steps.count,
			findings->steps.count == 1 ? "" : "s",
			step_source_name(findings->step_source), TIME(findings->median_step_ns),
			TIME(findings->p99_step_ns));
	fprintf(out, "  starved %s, %s %s to %s (source: %s)\n", TIME(findings->starved_ns),
		exact	 ? "measured,"
		: proofs ? "proven to be"
			 : "an estimate:",
		percent_words(findings->starved_low).text,
		percent_words(findings->starved_high).text, basis_name(findings->basis));
	print_other_shares(findings, out);
	if (findings->own_ns >= 1)
		fprintf(out,
			"  left out: an estimated %s of starvation that our own probes caused\n",
			TIME(findings->own_ns));
	if (findings_are_light(findings))
		fprintf(out,
			"  fully probed in bursts, for %s of the time; the rest is from samples "
			"and waits\n",
			percent_words(findings_coverage(findings, SOURCE_SENDS)).text);
	if (limit.name)
		print_wrapped(out, "  limited by", 13, limit.reason.text);
	device_print_flops(findings, out);
	if (findings->communication_ns)
		fprintf(out, "  communication wait %s\n", TIME(findings->communication_ns));
	if (findings->graph_update_ns)
		fprintf(out,
			"  graph_update %s: replaying graphs may have waited for the update loop\n",
			TIME(findings->graph_update_ns));
	if (findings->no_work_ns)
		fprintf(out,
			"  no work for %s (%s of the time), which is left out of all figures\n",
			TIME(findings->no_work_ns),
			percent_words((double)findings->no_work_ns /
				      (double)(findings->active_ns + findings->no_work_ns))
				.text);
	print_set_apart(findings, "start-up, before its first task", findings->startup_ns, out);
	print_set_apart(findings, "reading shapes or callers", findings->deep_ns, out);
	print_set_apart(findings, "shut-down, after its last task", findings->shutdown_ns, out);
}

static void print_causes(const struct findings *findings, size_t most, FILE *out)
{
	bool matters = findings->starved_high >= VERDICT_THRESHOLD;

	if (findings->causes.count)
		fprintf(out, "\nCauses of the starved time\n");
	for (size_t i = 0; i < MIN(findings->causes.count, most); i++) {
		const struct cause_total *total = &findings->causes.items[i];
		double share = (double)total->ns / (double)findings->starved_ns;
		struct sentence culprit = word_culprit(findings, total->cause),
				gain = word_gain(findings, total->cause);

		if (i && share < 0.01)
			break;
		fprintf(out, "  %5s %9s  %-10s  %s\n", percent_words(share).text, TIME(total->ns),
			cause_name(total->cause), culprit.text);
		lines_print(findings, total, 19, out);
		if (!matters || (i && share < ADVICE_SHARE))
			continue;
		print_wrapped(out, "", 19, word_advice(findings, total).text);
		if (gain.length)
			print_wrapped(out, "", 19, gain.text);
	}
}

/* The one that is most like the run as a whole. */
static const struct step *typical_step(const struct findings *findings)
{
	const struct step *best = NULL;
	double least = INFINITY;

	SPOOL_FOR(step, findings->steps) {
		double length_ns = (double)step_active_ns(step);
		double distance =
			fabs(step->starved_ns / MAX(length_ns, 1) - findings->starved_fraction) +
			fabs(length_ns - findings->median_step_ns) /
				MAX(findings->median_step_ns, length_ns + 1);

		if (distance < least) {
			least = distance;
			best = step;
		}
	}
	return best;
}

static void print_gaps(const struct findings *findings, FILE *out)
{
	const struct job *job = findings->job;

	if (findings->longest_gaps.count)
		fprintf(out, "\nLongest gaps\n  %9s %10s  %-24s  %s\n", "starved", "at", "before",
			"mostly");
	VEC_FOR(gap, findings->longest_gaps) {
		const char *nameless = gap->end_ns < VEC_BACK(findings->covered).end_ns
					       ? "(not seen)"
					       : "(the end)";
		char culprit[CULPRIT_SIZE], buffer[OP_NAME_SIZE];

		culprit_describe(job, &gap->main.slice, culprit);
		fprintf(out, "  %9s %10s  %-24s  %s%s%s\n", TIME(gap->starved_ns),
			TIME(gap->start_ns - findings->covered.items[0].start_ns),
			gap->op == NO_OP ? nameless : op_name(job, gap->op, buffer),
			cause_name(gap->main.slice.cause), culprit[0] ? ": " : "", culprit);
	}
}

static void print_operators(const struct findings *findings, const char *only, FILE *out)
{
	size_t shown = 0;

	VEC_FOR(total, findings->operators) {
		if (only ? strcmp(total->name, only) != 0 : shown == SHOWN_OPERATORS)
			continue;
		if (!shown++)
			fprintf(out, "\nOperators%s\n  %9s %9s %11s %9s %9s  %s\n",
				total->seen < total->count ? ", estimated from the bursts" : "",
				"tasks", "device", "gap before", "each", "starved", "name");
		fprintf(out, "  %9" PRIu64 " %9s %11s %9s %9s  %s%s\n", total->count,
			isnan(total->device_ns) ? "?" : TIME(total->device_ns),
			TIME(total->host_ns), TIME((double)total->host_ns / (double)total->count),
			TIME(total->starved_ns), total->name,
			total->shared ? " (shares a kernel with another operator)" : "");
	}
	if (!only && findings->operators.count > shown)
		fprintf(out, "  and %zu more; --json lists all\n",
			findings->operators.count - shown);
}

struct operator_search {
	const struct job *job;
	const char *name;
	uint64_t count, first_ns, last_ns;
};

static int search_operator(void *context, struct interval part)
{
	struct operator_search *search = context;
	char buffer[OP_NAME_SIZE];

	VEC_FOR_WITHIN(sent, search->job->submissions, time_ns, part) {
		if (strcmp(op_name(search->job, sent->op, buffer), search->name) != 0)
			continue;
		search->last_ns = sent->time_ns;
		search->first_ns = search->count++ ? search->first_ns : sent->time_ns;
	}
	return 0;
}

static int print_operator_steps(struct findings *findings, const char *name, FILE *out)
{
	int err = 0;

	fprintf(out, "\n  %6s %9s %12s %12s\n", step_word(findings), "tasks", "first at",
		"last at");
	SPOOL_FOR(step, findings->steps) {
		struct operator_search search = { findings->job, .name = name };

		err = err
			      ?: findings_walk(findings,
					       (struct interval){ step->start_ns, step->end_ns },
					       search_operator, &search);
		if (search.count)
			fprintf(out, "  %6" PRId64 " %9" PRIu64 " %12s %12s\n", step->index,
				search.count, TIME(search.first_ns - step->start_ns),
				TIME(search.last_ns - step->start_ns));
	}
	return err;
}

static void print_probes(const struct findings *findings, FILE *out)
{
	const struct probe_total *totals = findings->probes;

	for (int i = 0; i < USER_PROBES && totals[i].name; i++)
		fprintf(out, "%s  %s: %" PRIu64 " calls, %s in all, longest %s\n",
			i ? "" : "\nProbed functions\n", totals[i].name, totals[i].count,
			TIME(totals[i].total_ns), TIME(totals[i].longest_ns));
}

static void print_device(const struct findings *findings, FILE *out)
{
	device_print_operators(findings, NULL, out);
	device_print_advice(findings, out);
}

static int print_timeline(struct findings *findings, FILE *out)
{
	const struct step *step = typical_step(findings);

	if (!step)
		return 0;
	fprintf(out, "\nTimeline of %s %" PRId64 "\n", step_word(findings), step->index);
	return report_timeline(findings, step, out);
}

static bool is_held_by_device(const struct findings *findings)
{
	return findings->verdict == VERDICT_DEVICE_BOUND ||
	       findings->verdict == VERDICT_COMMUNICATION ||
	       findings->verdict == VERDICT_WAITING_FOR_PEER;
}

/* What was recorded only because an option asked for it, or the job marked it. */
static int print_requested(const struct findings *findings, FILE *out)
{
	print_probes(findings, out);
	return network_print(findings, out) ?: data_print(findings, out) ?: ranges_print(findings, out) ?: usage_print(findings, out);
}

static int print_brief(struct findings *findings, FILE *out)
{
	const struct job *job = findings->job;
	int err = 0;

	if (!is_held_by_device(findings))
		print_causes(findings, BRIEF_CAUSES, out);
	if (findings->verdict == VERDICT_DEVICE_BOUND || job->kernels.count ||
	    findings->task_times.tasks.count)
		print_device(findings, out);
	else
		device_print_advice(findings, out);
	if (is_held_by_device(findings))
		err = collectives_print(findings, out);
	step_kinds_print(findings, out);
	slow_steps_print(findings, false, out);
	if (trace_property(job->trace, PROPERTY_PROFILE_MEMORY))
		err = err ?: memory_print(findings, out);
	return err ?: print_requested(findings, out);
}

static int print_all(struct findings *findings, FILE *out)
{
	bool opens_with_device = is_held_by_device(findings);
	int err;

	if (opens_with_device)
		print_device(findings, out);
	print_causes(findings, SHOWN_CAUSES, out);
	err = print_timeline(findings, out);
	functions_print(findings, out);
	steps_print(findings, out);
	step_kinds_print(findings, out);
	slow_steps_print(findings, true, out);
	print_gaps(findings, out);
	if (!opens_with_device &&
	    (findings->job->kernels.count || findings->task_times.tasks.count))
		device_print_operators(findings, NULL, out);
	/* The gaps before the operators of a busy device cost nothing. */
	if (!opens_with_device || !findings->device.operators.count)
		print_operators(findings, NULL, out);
	if (!opens_with_device)
		device_print_advice(findings, out);
	err = err ?: memory_print(findings, out) ?: collectives_print(findings, out) ?: print_requested(findings, out);
	placement_print(findings, out);
	counters_print_detail(findings, out);
	return err;
}

static void print_cost(const struct findings *findings, FILE *out)
{
	const struct job *job = findings->job;
	const char *probes = job_property(job, PROPERTY_PROBE_COST);
	const char *recorder = trace_property(job->trace, PROPERTY_RECORDER_CPU);

	fprintf(out, "\nCost of recording: ");
	if (probes)
		fprintf(out, "an estimated %s of the launch path's time",
			percent_words(strtod(probes, NULL)).text);
	else
		fprintf(out, "unknown for the job");
	if (!isnan(findings->measured_slowdown))
		fprintf(out, "; the bursts measured %s",
			percent_words(MAX(findings->measured_slowdown, 0)).text);
	if (recorder)
		fprintf(out, "; the recorder used %s of a core",
			percent_words(strtod(recorder, NULL)).text);
	fprintf(out, ".\n");
}

int report_job(struct findings *findings, const struct report_options *options, FILE *out)
{
	int err = 0;

	print_coloured(out, options->colours ? verdict_colour(findings->verdict) : PLAIN,
		       word_verdict(findings).text);
	fprintf(out, "  %s\n", word_job(findings->job).text);
	if (findings->active_ns)
		print_summary(findings, out);
	if (options->op) {
		print_operators(findings, options->op, out);
		device_print_operators(findings, options->op, out);
		device_print_callers(findings, options->op, out);
		err = print_operator_steps(findings, options->op, out);
	} else if (options->range) {
		if (ranges_find(&findings->ranges, options->range))
			err = range_print(findings, ranges_find(&findings->ranges, options->range),
					  out);
	} else if (options->by_module) {
		device_print_modules(findings, out);
	} else {
		if (findings->is_silent)
			waits_print(findings, options->is_verbose, out);
		if (findings->active_ns)
			err = (options->is_verbose ? print_all : print_brief)(findings, out);
	}
	print_cost(findings, out);
	findings_release(findings);
	return err;
}
