/*
 * Prints the stacks and thread names of a capture's trace, one a line, with tabs between the
 * fields. So a stack shows only if it has found its sample or wait.
 */
#include "analysis/capture/file.h"
#include "analysis/trace/trace.h"

static void print(const struct trace *trace, const struct thread *thread, const char *moment,
		  uint64_t time_ns, unsigned collecting, uint32_t stack)
{
	uint32_t frames[MAX_STACK_DEPTH];
	size_t depth = stack_unfold(&trace->stacks, stack, frames);

	if (!depth && !collecting)
		return;
	printf("%s\t%u\t%s\t%llu\t%u", moment, thread->tid, thread_label(trace, thread->index),
	       (unsigned long long)time_ns, collecting);
	for (size_t i = 0; i < depth; i++)
		printf("\t%s", frame_text(&trace->stacks, frames[i]).text);
	putchar('\n');
}

static void print_all(const struct trace *trace)
{
	VEC_FOR(thread, trace->threads) {
		VEC_FOR(sample, (*thread)->samples)
			print(trace, *thread, "sample", sample->time_ns, sample->collecting,
			      sample->python_stack);
		VEC_FOR(absence, (*thread)->absences)
			print(trace, *thread, "wait", absence->end_ns, 0, absence->python_stack);
	}
	VEC_FOR(job, trace->jobs) {
		VEC_FOR(call, (*job)->calls)
			print(trace, trace->threads.items[call->thread], "wait", call->end_ns, 0,
			      call->python_stack);
	}
}

int main(void)
{
	struct capture_condition condition;
	struct trace *trace = trace_new();
	int err = trace ? capture_read(stdin, trace_sink(trace), &condition) : -ENOMEM;

	if (!err)
		print_all(trace);
	trace_free(trace);
	return err != 0;
}
