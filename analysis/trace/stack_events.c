/* Takes frames into a trace, and gives each stack to the sample or wait that it belongs to. */
#include "analysis/support/text.h"
#include "analysis/trace/build.h"

/* Other threads' calls may end between a call and its stack, but not this many. */
#define CALLS_SEARCHED 64

int add_frame(struct trace *trace, const struct event *event, const char *data)
{
	size_t name_size = MIN(event->frame.name_size, event->data_size);
	struct stacks *stacks = &trace->stacks;
	char *function, *file;
	uint32_t stack = 0;

	if (!event->frame.id || map_find(&stacks->frame_by_id, event->frame.id))
		return 0;
	function = text_printable(data, name_size);
	file = text_printable(name_size ? data + name_size : data, event->data_size - name_size);
	if (function && file)
		stack = stacks_add(stacks, map_get(&stacks->frame_by_id, event->frame.caller),
				   &(struct frame_name){ function, file, event->frame.line,
							 MIN(event->frame.kind, FRAME_MODULE) });
	free(function);
	free(file);
	return stack ? map_set(&stacks->frame_by_id, event->frame.id, stack) : -ENOMEM;
}

/* Cuts up "function (file:line)" or "function (file)". */
static struct frame_name split_joined_frame(char *text, enum frame_kind kind)
{
	struct frame_name name = { text, "", 0, kind };
	char *open = strstr(text, " ("), *close = open ? text + strlen(text) - 1 : NULL, *colon;

	if (kind != FRAME_PYTHON || !close || *close != ')')
		return name;
	*open = *close = '\0';
	name.file = open + 2;
	colon = strrchr(open + 2, ':');
	if (colon && colon[1] && !colon[1 + strspn(colon + 1, "0123456789")]) {
		name.line = strtoul(colon + 1, NULL, 10);
		*colon = '\0';
	}
	return name;
}

int find_stack(struct trace *trace, uint32_t id, enum frame_kind kind, uint32_t *out)
{
	char *joined, *rest;
	int err = 0;

	*out = id ? map_get(&trace->stacks.frame_by_id, id) : 0;
	if (*out || trace->refilled.end_ns || !*trace_text(trace, id))
		return 0;
	/* Version 1 stored a stack as one text: its frames, outermost first, joined by ";". */
	rest = joined = strdup(trace_text(trace, id));
	if (!joined)
		return -ENOMEM;
	while (!err && rest) {
		struct frame_name name = split_joined_frame(strsep(&rest, ";"), kind);

		*out = stacks_add(&trace->stacks, *out, &name);
		err = *out ? 0 : -ENOMEM;
	}
	free(joined);
	return err ?: map_set(&trace->stacks.frame_by_id, id, *out);
}

/* What has a stack already is a wait of its own within this one, and all before it has one too. */
#define GIVE_STACK(vec, since_ns, stack)                                                           \
	for (size_t at = (vec).count;                                                              \
	     at-- && (vec).items[at].end_ns >= (since_ns) && !(vec).items[at].python_stack;)       \
	(vec).items[at].python_stack = (stack)

static void give_to_wait(struct job *job, struct thread *thread, uint64_t since_ns, uint32_t stack)
{
	size_t calls = job && thread->calls ? job->calls.count : 0;

	GIVE_STACK(thread->absences, since_ns + 1, stack);
	GIVE_STACK(thread->spans[SPAN_SYSCALL], since_ns + 1, stack);
	GIVE_STACK(thread->spans[SPAN_IOCTL], since_ns + 1, stack);
	for (size_t at = calls; at-- && calls - at <= CALLS_SEARCHED;) {
		struct span *call = &job->calls.items[at];

		if (call->end_ns < since_ns)
			break;
		if (call->thread == thread->index && !call->python_stack)
			call->python_stack = stack;
	}
}

void add_stack(struct trace *trace, struct job *job, struct thread *thread,
	       const struct event *event)
{
	struct sample *sample = VEC_LAST(thread->samples);
	uint32_t stack = map_get(&trace->stacks.frame_by_id, event->stack.frame);

	if (event->stack.moment == PYTHON_AT_WAIT) {
		if (stack)
			give_to_wait(job, thread, before(event->time_ns, event->stack.duration_ns),
				     stack);
	} else if (sample && sample->time_ns == event->time_ns) {
		sample->collecting = event->stack.collecting;
		sample->python_stack = stack;
	}
}

/* The stack belongs to whatever the thread has just finished. */
static void give_to_nearest_wait(struct job *job, struct thread *thread, uint64_t time_ns,
				 uint32_t stack)
{
	struct span *call = job ? VEC_LAST(job->calls) : NULL;
	struct span *syscall = VEC_LAST(thread->spans[SPAN_SYSCALL]);
	struct absence *absence = VEC_LAST(thread->absences);

	if (call && call->thread == thread->index && call->end_ns == time_ns) {
		call->python_stack = stack;
		return;
	}
	if (syscall && syscall->end_ns == time_ns)
		syscall->python_stack = stack;
	/* It may have been preempted between waking and returning. */
	if (absence && absence->class == SYSCALL_NONE && thread->absences.count > 1)
		absence--;
	if (absence && absence->class != SYSCALL_NONE && !absence->python_stack &&
	    VEC_LAST(thread->absences)->end_ns + JOINED_STACK_DELAY_NS >= time_ns)
		absence->python_stack = stack;
}

int add_joined_stack(struct trace *trace, struct job *job, struct thread *thread,
		     const struct event *event)
{
	struct sample *sample = VEC_LAST(thread->samples);
	uint32_t stack;
	int err = find_stack(trace, event->python.python_stack, FRAME_PYTHON, &stack);

	if (event->python.moment == PYTHON_AT_WAIT) {
		give_to_nearest_wait(job, thread, event->time_ns, stack);
	} else if (sample && sample->time_ns + JOINED_STACK_DELAY_NS / 2 >= event->time_ns) {
		sample->collecting = event->python.collecting;
		sample->python_stack = stack;
	}
	return err;
}
