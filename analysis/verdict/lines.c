#include "analysis/verdict/lines.h"

#include "analysis/verdict/moments.h"

struct thread_stack find_backward_caller(const struct job_threads *threads,
					 const struct path_step *step)
{
	uint64_t middle_ns = step->slice.start_ns + (step->slice.end_ns - step->slice.start_ns) / 2;
	const struct thread *caller;
	const struct absence *wait;
	size_t next;

	if (step->thread == threads->producer)
		return (struct thread_stack){ 0 };
	caller = threads->job->trace->threads.items[threads->producer];
	next = VEC_COUNT_UNTIL(caller->absences, end_ns, middle_ns);
	wait = next < caller->absences.count ? &caller->absences.items[next] : NULL;
	if (!wait || wait->start_ns > middle_ns || !wait->python_stack ||
	    (wait->class != SYSCALL_FUTEX && wait->class != SYSCALL_UNSEEN))
		return (struct thread_stack){ 0 };
	return (struct thread_stack){ caller->index, wait->python_stack };
}

struct thread_stack moment_place(const struct findings *findings, const struct moment *moment)
{
	const struct stacks *stacks = &findings->job->trace->stacks;
	struct thread_stack own = { moment->path.thread, moment->path.slice.python_stack };
	uint32_t line = own.stack ? stack_line(stacks, own.stack) : 0;
	struct thread_stack caller;

	/* A consumer runs no Python, but it refills the queue that its producer's sync drained. */
	if (line && findings->threads.views[own.thread].consumer)
		own.thread = findings->threads.producer;
	if (line && stack_function(stacks, line)->is_own)
		return own;
	caller = backward_caller(&findings->threads, &moment->path);
	return caller.stack ? caller : own;
}

static uint64_t function_key(const struct stacks *stacks, const struct line_total *line)
{
	return hash_mix(hash_mix(line->cause, line->thread),
			stack_frame(stacks, stack_line(stacks, line->stack))->function);
}

static int by_function_time(const void *a, const void *b)
{
	const struct line_total *first = a, *second = b;

	return COMPARE(first->cause, second->cause) ?: COMPARE(second->function_ns, first->function_ns)
		       ?: COMPARE(second->ns, first->ns) ?: COMPARE(first->stack, second->stack);
}

/* A job may start a thread for each step or request. They count as one, or no line would stand out.
 */
static uint32_t thread_for(const struct findings *findings, uint32_t index)
{
	const struct job *job = findings->job;
	const struct thread *thread = job->trace->threads.items[index];
	const struct thread *producer = job->trace->threads.items[findings->threads.producer];
	bool takes_turns = thread->pid == job->pid && thread->born_ns && thread->syncs &&
			   producer->tid != job->pid && (producer->exit_ns || producer->born_ns);

	return takes_turns ? producer->index : index;
}

static int add_place(struct findings *findings, struct map *positions, const struct blame *place)
{
	uint64_t line = stack_line_key(&findings->job->trace->stacks, place->slice.python_stack);
	uint32_t thread = thread_for(findings, place->thread);
	uint64_t *position;

	if (!line)
		return 0;
	position = map_insert(positions, hash_mix(hash_mix(place->slice.cause, thread), line));
	if (!position ||
	    (!*position &&
	     VEC_PUSH(findings->lines, (struct line_total){ place->slice.cause, thread,
							    .stack = place->slice.python_stack })))
		return -ENOMEM;
	*position = *position ?: findings->lines.count;
	findings->lines.items[*position - 1].ns += place->ns;
	return 0;
}

int findings_list_lines(struct findings *findings)
{
	const struct stacks *stacks = &findings->job->trace->stacks;
	struct map positions = { 0 }, functions = { 0 };
	int err = 0;

	VEC_FOR(place, findings->places.blames)
		err = err ?: add_place(findings, &positions, place);
	VEC_FOR(line, findings->lines) {
		uint64_t key = function_key(stacks, line);

		err = err
			      ?: map_set(&functions, key,
					 map_get(&functions, key) + (uint64_t)line->ns);
	}
	VEC_FOR(line, findings->lines)
		line->function_ns = (double)map_get(&functions, function_key(stacks, line));
	VEC_SORT(findings->lines, by_function_time);
	map_free(&positions);
	map_free(&functions);
	return err;
}

const struct line_total *findings_first_line(const struct findings *findings, enum cause cause)
{
	VEC_FOR(line, findings->lines) {
		if (line->cause == cause)
			return line;
	}
	return NULL;
}

bool findings_line_dominates(const struct findings *findings, enum cause cause)
{
	const struct line_total *line = findings_first_line(findings, cause);

	VEC_FOR(total, findings->causes) {
		if (line && total->cause == cause)
			return line->ns * 2 > (double)total->ns;
	}
	return false;
}
