#include <inttypes.h>
#include <math.h>

#include "analysis/report/code.h"
#include "analysis/report/counters.h"
#include "analysis/report/device.h"
#include "analysis/report/parts.h"
#include "analysis/report/placement.h"
#include "analysis/report/ranks.h"
#include "analysis/report/report.h"
#include "analysis/report/waits.h"
#include "analysis/report/wording.h"
#include "analysis/report/wrap.h"
#include "analysis/support/text.h"
#include "analysis/verdict/device_limit.h"
#include "analysis/verdict/light_figures.h"

#define SHOWN_CAUSES 6
#define SHOWN_OPERATORS 10
#define SHOWN_STEPS 12
#define SHOWN_SLOW_STEPS 5
/* More jobs than this get a line each, and only the first host-bound ones their detail. */
#define DETAILED_JOBS 4
#define ADVICE_SHARE 0.15
#define NOTABLE_SHARE 0.02

static const char *time_words(uint64_t ns, struct words *words)
{
	*words = duration_words((double)ns);
	return words->text;
}

#define TIME(ns) time_words((uint64_t)(ns), &(struct words){ 0 })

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

static void print_causes(const struct findings *findings, FILE *out)
{
	bool matters = findings->starved_high >= VERDICT_THRESHOLD;

	if (findings->causes.count)
		fprintf(out, "\nCauses of the starved time\n");
	for (size_t i = 0; i < MIN(findings->causes.count, SHOWN_CAUSES); i++) {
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

static const char *step_word(const struct findings *findings)
{
	return findings->step_source == STEPS_NONE ? "window" : "step";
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

static void print_steps(const struct findings *findings, FILE *out)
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

static void print_slow_steps(const struct findings *findings, FILE *out)
{
	const struct step *previous = NULL;

	for (int shown = 0; shown < SHOWN_SLOW_STEPS; shown++) {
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
			TIME(total->host_ns), TIME(total->host_ns / total->count),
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

static int print_detail(struct findings *findings, FILE *out)
{
	bool opens_with_device = findings->verdict == VERDICT_DEVICE_BOUND ||
				 findings->verdict == VERDICT_COMMUNICATION ||
				 findings->verdict == VERDICT_WAITING_FOR_PEER;
	const struct step *step = typical_step(findings);
	int err = 0;

	if (findings->is_silent)
		waits_print(findings, out);
	if (!findings->active_ns)
		return 0;
	if (opens_with_device)
		print_device(findings, out);
	print_causes(findings, out);
	if (step) {
		fprintf(out, "\nTimeline of %s %" PRId64 "\n", step_word(findings), step->index);
		err = report_timeline(findings, step, out);
	}
	functions_print(findings, out);
	print_steps(findings, out);
	print_slow_steps(findings, out);
	print_gaps(findings, out);
	if (!opens_with_device &&
	    (findings->job->kernels.count || findings->task_times.tasks.count))
		device_print_operators(findings, NULL, out);
	/* The gaps before the operators of a busy device cost nothing. */
	if (!opens_with_device || !findings->device.operators.count)
		print_operators(findings, NULL, out);
	if (!opens_with_device)
		device_print_advice(findings, out);
	print_probes(findings, out);
	err = err ?: memory_print(findings, out) ?: collectives_print(findings, out) ?: network_print(findings, out) ?: data_print(findings, out) ?: ranges_print(findings, out) ?: usage_print(findings, out);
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

static int print_job(struct findings *findings, const struct report_options *options, FILE *out)
{
	int err = 0;

	fprintf(out, "%s\n  %s\n", word_verdict(findings).text, word_job(findings->job).text);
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
		err = print_detail(findings, out);
	}
	print_cost(findings, out);
	findings_release(findings);
	return err;
}

/* Of many ranks that have stopped, one for each stack is enough. */
static bool gets_detail(const struct session *session, size_t position)
{
	const struct findings *findings = session->jobs.items[position];

	if (session->jobs.count <= DETAILED_JOBS)
		return true;
	if (!findings->is_silent || !session->ranks || !session->ranks->stack_groups.count)
		return findings->verdict == VERDICT_HOST_BOUND ||
		       findings->verdict == VERDICT_STUCK;
	for (size_t i = 0; i < MIN(session->ranks->stack_groups.count, DETAILED_JOBS); i++) {
		if (session->ranks->stack_groups.items[i].members.items[0]->findings == findings)
			return true;
	}
	return false;
}

int report_text(struct session *session, const struct report_options *options, FILE *out)
{
	size_t detailed = 0;
	session_counters counters;
	int err = session_counters_read(session, &counters);

	ranks_print(session, out);
	if (!session->jobs.count)
		fprintf(out, "No NPU job was recorded.\n");
	VEC_FOR(findings, session->jobs) {
		if (session->jobs.count > 1)
			fprintf(out, "%s: %s\n", word_job((*findings)->job).text,
				word_verdict(*findings).text);
	}
	VEC_FOR(findings, session->jobs) {
		if (err || detailed == DETAILED_JOBS ||
		    !(options->by_module || gets_detail(session, findings - session->jobs.items)))
			continue;
		detailed++;
		if (session->jobs.count > 1)
			fputc('\n', out);
		err = print_job(*findings, options, out);
	}
	groups_print(session->ranks, out);
	counters_print_devices(session, &counters, out);
	session_counters_free(&counters);
	if (session->notes.count)
		fprintf(out, "\nNotes\n");
	VEC_FOR(note, session->notes)
		print_wrapped(out, "  -", 4, *note);
	return err;
}
