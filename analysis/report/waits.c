#include "analysis/report/waits.h"

#include "analysis/report/code.h"
#include "analysis/report/rank_wording.h"
#include "analysis/report/ranks.h"

/* Beyond these, only threads that run Python or are on the launch path. */
#define SHOWN_THREADS 40
#define NAMED_RANKS 16

struct sentence word_waiting_thread(const struct findings *findings, const struct thread *thread)
{
	const struct trace *trace = findings->job->trace;
	const char *process = trace_text(trace, thread->process_name);
	struct sentence sentence = { 0 };

	if (thread->pid == findings->job->pid || thread->tid != thread->pid || !*process)
		say(&sentence, "%s", thread_label(trace, thread->index));
	if (thread->pid != findings->job->pid && *process)
		say(&sentence, "%s%s", sentence.length ? " in " : "", process);
	return sentence;
}

/*
 * Innermost first, so that it follows on from what the thread waits for. In brief, of each run of a
 * library's frames only the first and the last.
 */
static void print_stack(const struct stacks *stacks, uint32_t stack, bool is_verbose, FILE *out)
{
	bool in_library = false, has_gap = false;

	for (; stack; stack = stack_frame(stacks, stack)->caller) {
		uint32_t caller = stack_frame(stacks, stack)->caller;
		bool is_own = stack_function(stacks, stack)->is_own;
		bool is_shown = is_verbose || is_own || !in_library || !caller ||
				stack_function(stacks, caller)->is_own;

		if (is_shown || !has_gap)
			fprintf(out, "      %s\n",
				is_shown ? frame_text(stacks, stack).text : "...");
		has_gap = !is_shown;
		in_library = !is_own;
	}
}

static bool is_notable(const struct findings *findings, const struct thread_wait *wait,
		       bool is_verbose)
{
	const struct thread *thread = wait->thread;

	if (is_verbose)
		return wait - findings->waits.items < SHOWN_THREADS || wait->stack ||
		       findings->threads.views[thread->index].on_path;
	return thread->submits || thread->index == findings->threads.producer ||
	       (wait->stack &&
		(thread->tid == thread->pid ||
		 stack_function(&findings->job->trace->stacks,
				stack_line(&findings->job->trace->stacks, wait->stack)
					?: wait->stack)
			 ->is_own));
}

void waits_print(const struct findings *findings, bool is_verbose, FILE *out)
{
	struct map first_with = { 0 };
	size_t hidden = 0;

	VEC_FOR(wait, findings->waits) {
		const struct thread *thread = wait->thread;
		uint32_t twin = map_get(&first_with, wait->stack);

		if (!is_notable(findings, wait, is_verbose)) {
			hidden++;
			continue;
		}
		fprintf(out, "%s  %-16s %7u  %s\n",
			wait == findings->waits.items + hidden ? "\nWhere each thread is\n" : "",
			word_waiting_thread(findings, thread).text, thread->tid,
			word_last_wait(findings, wait).text);
		if (twin) {
			fprintf(out, "      with the same stack as %u\n", twin);
		} else if (wait->stack) {
			print_stack(&findings->job->trace->stacks, wait->stack, is_verbose, out);
			map_set(&first_with, wait->stack, thread->tid);
		}
	}
	if (hidden)
		fprintf(out, "  and %zu more threads; %s lists them\n", hidden,
			is_verbose ? "--json" : "--verbose");
	map_free(&first_with);
}

void waits_write_json(const struct findings *findings, struct json_out *json)
{
	json_open(json, "waits", '[');
	VEC_FOR(wait, findings->waits) {
		json_open(json, NULL, '{');
		json_integer(json, "pid", wait->thread->pid);
		json_integer(json, "tid", wait->thread->tid);
		json_text(json, "thread", word_waiting_thread(findings, wait->thread).text);
		json_text(json, "state", word_last_wait(findings, wait).text);
		stack_write_json(findings->job->trace, "stack", wait->stack, json);
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void print_members(const rank_list *members, FILE *out)
{
	if (members->count == 1) {
		fprintf(out, "  %s\n", word_rank(members->items[0]).text);
		return;
	}
	fprintf(out, "  %zu ranks:", members->count);
	for (size_t i = 0; i < MIN(members->count, NAMED_RANKS); i++) {
		const struct rank *rank = members->items[i];

		if (rank->number >= 0)
			fprintf(out, "%s %d", i ? "," : "", rank->number);
		else
			fprintf(out, "%s pid %u", i ? "," : "", rank->findings->job->pid);
	}
	fputs(members->count > NAMED_RANKS ? " and more\n" : "\n", out);
}

void stack_groups_print(const struct ranks *ranks, bool is_verbose, FILE *out)
{
	if (!ranks->stack_groups.count)
		return;
	fprintf(out, "Where the ranks are, the rarest stack first\n");
	VEC_FOR(group, ranks->stack_groups) {
		const struct rank *first = group->members.items[0];

		print_members(&group->members, out);
		print_stack(&first->findings->job->trace->stacks, rank_stack(first), is_verbose,
			    out);
		if (!rank_stack(first))
			fprintf(out, "      no stack is known\n");
	}
	fputc('\n', out);
}

void stack_groups_write_json(const struct ranks *ranks, struct json_out *json)
{
	json_open(json, "stack_groups", '[');
	VEC_FOR(group, ranks->stack_groups) {
		const struct rank *first = group->members.items[0];

		json_open(json, NULL, '{');
		json_open(json, "ranks", '[');
		VEC_FOR(member, group->members) {
			rank_open_json(json, NULL, *member);
			json_close(json, '}');
		}
		json_close(json, ']');
		stack_write_json(first->findings->job->trace, "stack", rank_stack(first), json);
		json_close(json, '}');
	}
	json_close(json, ']');
}
