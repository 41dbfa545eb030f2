#include "analysis/report/culprit.h"

#include "analysis/verdict/culprits.h"

#define LISTED_CULPRITS 3

void say_culprit(struct sentence *sentence, const char *format, const struct job *job,
		 const struct slice *slice)
{
	char culprit[CULPRIT_SIZE];

	culprit_describe(job, slice, culprit);
	if (culprit[0])
		say(sentence, format, culprit);
}

static void say_largest(struct sentence *sentence, const struct findings *findings,
			const struct blame *top)
{
	size_t named = 0;

	VEC_FOR(blame, findings->culprits.blames) {
		const struct slice *slice = &blame->slice;

		if (slice->cause != top->slice.cause ||
		    (!slice->subject && slice->subject_type != SUBJECT_FACT))
			continue;
		if (named == LISTED_CULPRITS || (named && blame->ns * 20 < top->ns))
			return;
		say_culprit(sentence, named++ ? ", %s" : "%s", findings->job, slice);
	}
}

/* The line alone is often in a helper that many call. */
static void say_code(struct sentence *sentence, const struct stacks *stacks, uint32_t stack)
{
	uint32_t line = stack_line(stacks, stack), caller = line;

	if (!line)
		return;
	say(sentence, " in %s", frame_text(stacks, line).text);
	do
		caller = stack_line(stacks, stack_frame(stacks, caller)->caller);
	while (caller &&
	       stack_frame(stacks, caller)->function == stack_frame(stacks, line)->function);
	if (caller && stack_function(stacks, caller)->is_own)
		say(sentence, ", called from %s", frame_text(stacks, caller).text);
}

static void say_behind(struct sentence *sentence, const struct job *job, const struct blame *end)
{
	struct thread *const *threads = job->trace->threads.items;
	char last[CULPRIT_SIZE];

	say(sentence, ", itself ");
	if (threads[end->thread]->pid != threads[end->slice.awaited]->pid) {
		thread_describe(job, end->thread, last);
		say(sentence, "waiting for %s, which was ", last);
	}
	if (end->slice.cause == CAUSE_HOST_CODE)
		say(sentence, "busy%s", end->slice.python_stack ? "" : " running");
	else
		say(sentence, "held up by %s", cause_name(end->slice.cause));
	say_culprit(sentence, end->slice.python_stack ? ": %s," : ": %s", job, &end->slice);
	say_code(sentence, &job->trace->stacks, end->slice.python_stack);
}

struct sentence word_culprit(const struct findings *findings, enum cause cause)
{
	const struct blame *top = blame_main_culprit(findings, cause);
	const struct blame *end = blame_behind_culprit(findings, cause);
	size_t namesakes = top ? blame_namesakes(findings, top) : 0;
	struct sentence sentence = { 0 };

	if (!top)
		return sentence;
	if (!slice_awaited(&top->slice) &&
	    (cause == CAUSE_HOST_CODE || cause == CAUSE_MEMORY || cause == CAUSE_ALLOC ||
	     cause == CAUSE_PROFILER || cause == CAUSE_INTERRUPTS))
		say_largest(&sentence, findings, top);
	else if (cause == CAUSE_SLEEP)
		say(&sentence, "a timed sleep in %s",
		    thread_label(findings->job->trace, top->thread));
	else
		say_culprit(&sentence, "%s", findings->job, &top->slice);
	if (namesakes && cause != CAUSE_INTERRUPTS)
		say(&sentence, " and %zu more of that name", namesakes);
	if (sentence.length && end)
		say_behind(&sentence, findings->job, end);
	return sentence;
}
