/* The text report as a whole: the answer for all jobs, and which of them get a part of their own.
 */
#include "analysis/report/colours.h"
#include "analysis/report/counters.h"
#include "analysis/report/parts.h"
#include "analysis/report/ranks.h"
#include "analysis/report/report.h"
#include "analysis/report/wording.h"
#include "analysis/report/wrap.h"

/* Even --verbose gives no more jobs their part; --ranks does. */
#define DETAILED_JOBS 4

bool report_selects(const struct report_options *options, const struct findings *findings)
{
	int number = job_rank(findings->job);

	if (number < 0 && findings->counters.devices.count)
		number = (int)findings->counters.devices.items[0].id;
	VEC_FOR(range, options->ranks) {
		if (!range->start_ns && range->end_ns == INT64_MAX)
			return true;
		if (number >= 0 && (uint64_t)number >= range->start_ns &&
		    (uint64_t)number <= range->end_ns)
			return true;
	}
	return false;
}

/* Of many ranks that have stopped, one for each stack is enough. */
static bool is_notable(const struct session *session, const struct findings *findings)
{
	if (session->jobs.count <= DETAILED_JOBS)
		return true;
	if (!findings->is_silent || !session->ranks->stack_groups.count)
		return findings->verdict == VERDICT_HOST_BOUND ||
		       findings->verdict == VERDICT_STUCK;
	for (size_t i = 0; i < MIN(session->ranks->stack_groups.count, DETAILED_JOBS); i++) {
		if (session->ranks->stack_groups.items[i].members.items[0]->findings == findings)
			return true;
	}
	return false;
}

/* It has had its line in a hang, or beside a slow rank. */
static bool is_listed(const struct ranks *ranks, const struct rank *rank)
{
	VEC_FOR(group, ranks->groups) {
		if (group->outcome > GROUP_BALANCED && group->members.items[0] == rank->leader)
			return true;
	}
	return rank->is_in_hang;
}

static void print_lines(const struct session *session, const struct report_options *options,
			FILE *out)
{
	bool any = false;

	VEC_FOR(rank, session->ranks->all) {
		if (!options->is_verbose && is_listed(session->ranks, rank))
			continue;
		fprintf(out, "%s: %s\n", word_job(rank->findings->job).text,
			word_verdict(rank->findings).text);
		any = true;
	}
	if (any)
		fputc('\n', out);
}

static int print_jobs(struct session *session, const struct report_options *options, FILE *out)
{
	const struct findings *culprit = ranks_culprit(session);
	struct report_options each = *options;
	size_t shown = 0;
	int err = 0;

	each.is_verbose |= options->ranks.count;
	VEC_FOR(job, session->jobs) {
		bool is_shown = *job == culprit;

		if (options->ranks.count)
			is_shown = report_selects(options, *job);
		else if (options->by_module || options->op || options->range)
			is_shown |= shown < DETAILED_JOBS;
		else if (options->is_verbose)
			is_shown |= shown < DETAILED_JOBS && is_notable(session, *job);
		if (err || !is_shown)
			continue;
		if (shown++)
			fputc('\n', out);
		err = report_job(*job, &each, out);
	}
	return err;
}

int report_text(struct session *session, const struct report_options *options, FILE *out)
{
	session_counters counters;
	int err = session_counters_read(session, &counters);

	ranks_print(session, options, out);
	if (!session->jobs.count)
		fprintf(out, "No NPU job was recorded.\n");
	if (session->jobs.count > 1)
		print_lines(session, options, out);
	err = err ?: print_jobs(session, options, out);
	groups_print(session->ranks, out);
	counters_print_devices(session, &counters, options->is_verbose, out);
	session_counters_free(&counters);
	if (session->notes.count)
		fprintf(out, "\nNotes\n");
	VEC_FOR(note, session->notes)
		print_wrapped(out, "  -", 4, *note);
	return err;
}
