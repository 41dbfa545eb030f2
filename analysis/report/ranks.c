#include "analysis/report/ranks.h"

#include <inttypes.h>

#include "analysis/report/colours.h"
#include "analysis/report/parts.h"
#include "analysis/report/rank_wording.h"
#include "analysis/report/waits.h"
#include "analysis/support/text.h"

static void print_members(const struct rank_group *group, FILE *out)
{
	fprintf(out, "  %7s %8s\n", "late by", "waits");
	VEC_FOR(member, group->members) {
		const struct rank *rank = *member;

		fprintf(out, "  %7s %8s  %s%s%s\n",
			rank->late_share > 0 ? percent_words(rank->late_share).text : "-",
			percent_words(rank_wait_share(rank)).text, word_rank(rank).text,
			rank->is_slow ? ": " : "",
			rank->is_slow ? word_reason(rank, &rank->reason).text : "");
	}
}

static void print_group(const struct rank_group *group, const struct report_options *options,
			FILE *out)
{
	enum colour colour = group->outcome == GROUP_BALANCED ? GREEN : RED;

	print_coloured(out, options->colours ? colour : PLAIN, word_group(group).text);
	if (group->outcome != GROUP_BALANCED)
		print_members(group, out);
	VEC_FOR(step, group->late_steps) {
		if (!options->is_verbose && step > group->late_steps.items)
			break;
		fprintf(out, "  %s was %s late", word_rank(step->rank).text,
			duration_words((double)step->late_ns).text);
		if (step->index >= 0)
			fprintf(out, " in its step %" PRId64, step->index);
		fprintf(out, ": %s\n", word_reason(step->rank, &step->reason).text);
	}
	fputc('\n', out);
}

/* Every rank gets its line: in a hang, the odd one out may be any of them. */
static void print_hang(const struct hang *hang, const struct report_options *options, FILE *out)
{
	print_coloured(out, options->colours ? RED : PLAIN, word_hang(hang).text);
	VEC_FOR(member, hang->members)
		fprintf(out, "  %s: %s\n", word_rank(*member).text, word_standstill(*member).text);
	fputc('\n', out);
}

void ranks_print(const struct session *session, const struct report_options *options, FILE *out)
{
	if (!session->ranks)
		return;
	VEC_FOR(hang, session->ranks->hangs)
		print_hang(hang, options, out);
	stack_groups_print(session->ranks, options->is_verbose, out);
	VEC_FOR(group, session->ranks->groups) {
		bool hangs = group->members.items[0]->is_in_hang;

		/* Who was slow would only distract from a hang. */
		if (group->outcome != GROUP_ALONE &&
		    (!hangs || (options->is_verbose && group->outcome > GROUP_BALANCED)))
			print_group(group, options, out);
	}
}

void rank_open_json(struct json_out *json, const char *key, const struct rank *rank)
{
	const struct job *job = rank->findings->job;

	json_open(json, key, '{');
	json_if_known(json, "rank", rank->number);
	json_integer(json, "pid", job->pid);
	json_text(json, "host", trace_property(job->trace, PROPERTY_HOST));
}

static void write_reason(struct json_out *json, const struct rank *rank,
			 const struct reason *reason)
{
	json_text(json, "reason", reason->is_host ? "host" : "device_work");
	json_text(json, "cause", reason->is_host ? cause_name(reason->cause) : NULL);
	json_text(json, "culprit", word_reason_culprit(rank, reason).text);
}

static void write_member(struct json_out *json, const char *key, const struct rank *rank)
{
	rank_open_json(json, key, rank);
	json_number(json, "wait_fraction", rank_wait_share(rank));
	json_number(json, "late_fraction", rank->late_share);
	json_bool(json, "lined_up", rank->is_lined_up);
	json_bool(json, "slow", rank->is_slow);
	if (rank->is_slow)
		write_reason(json, rank, &rank->reason);
	json_close(json, '}');
}

static void write_group(struct json_out *json, const struct rank_group *group)
{
	static const char *const outcomes[] = {
		[GROUP_BALANCED] = "balanced",
		[GROUP_SLOW_RANK] = "slow_rank",
		[GROUP_TAKING_TURNS] = "taking_turns",
	};

	json_open(json, NULL, '{');
	json_text(json, "outcome", outcomes[group->outcome]);
	json_text(json, "summary", word_group(group).text);
	json_integer(json, "compared_steps", (int64_t)group->compared_steps);
	json_open(json, "ranks", '[');
	VEC_FOR(member, group->members)
		write_member(json, NULL, *member);
	json_close(json, ']');
	json_open(json, "late_steps", '[');
	VEC_FOR(step, group->late_steps) {
		rank_open_json(json, NULL, step->rank);
		json_if_known(json, "step", step->index);
		json_integer(json, "late_ns", (int64_t)step->late_ns);
		write_reason(json, step->rank, &step->reason);
		json_close(json, '}');
	}
	json_close(json, ']');
	json_close(json, '}');
}

static void write_hang(struct json_out *json, const struct hang *hang)
{
	static const char *const states[] = {
		[STILL_UNKNOWN] = "unknown",
		[STILL_IN_COLLECTIVE] = "in_collective",
		[STILL_IN_OLD_TASK] = "in_unseen_task",
		[STILL_IN_OTHER_TASK] = "in_other_task",
		[STILL_EMPTY] = "idle",
		[STILL_EXITED] = "exited",
	};

	json_open(json, NULL, '{');
	json_text(json, "summary", word_hang(hang).text);
	json_bool(json, "certain", hang->is_certain);
	json_text(json, "group", hang->waiter ? rank_waiting_group(hang->waiter) : NULL);
	json_text(json, "collective",
		  hang->waiter ? call_name(hang->waiter->findings->job->trace,
					   hang->waiter->progress->head_call.code)
			       : NULL);
	if (hang->dissenter) {
		rank_open_json(json, "dissenter", hang->dissenter);
		json_close(json, '}');
	}
	json_open(json, "ranks", '[');
	VEC_FOR(member, hang->members) {
		const struct rank *rank = *member;
		const struct span *call = rank_last_collective(rank);

		rank_open_json(json, NULL, rank);
		json_text(json, "state", states[rank->standstill]);
		json_bool(json, "missing", rank->is_missing);
		json_text(json, "group", rank_waiting_group(rank));
		json_integer(json, "collectives_called", (int64_t)rank->progress->calls);
		json_text(json, "last_collective",
			  call ? call_name(rank->findings->job->trace, call->code) : NULL);
		json_close(json, '}');
	}
	json_close(json, ']');
	json_close(json, '}');
}

void ranks_write_json(const struct session *session, struct json_out *json)
{
	const struct rank *slowest = NULL;

	if (!session->ranks)
		return;
	json_open(json, "rank_groups", '[');
	VEC_FOR(group, session->ranks->groups) {
		if (group->outcome != GROUP_ALONE)
			write_group(json, group);
		if (group->slowest &&
		    (!slowest || group->slowest->late_share > slowest->late_share))
			slowest = group->slowest;
	}
	json_close(json, ']');
	if (slowest)
		write_member(json, "slow_rank", slowest);
	else
		json_raw(json, "slow_rank", "null");
	json_open(json, "hangs", '[');
	VEC_FOR(hang, session->ranks->hangs)
		write_hang(json, hang);
	json_close(json, ']');
	stack_groups_write_json(session->ranks, json);
	groups_write_json(session->ranks, json);
}
