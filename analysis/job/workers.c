#include "analysis/job/workers.h"

#define MOST_WORKERS 256
#define MOST_LINES 256

static int add_line(struct worker *worker, const struct stacks *stacks, uint32_t stack, uint64_t ns)
{
	uint64_t key = stack_line_key(stacks, stack);

	VEC_FOR(line, worker->lines) {
		if (stack_line_key(stacks, line->stack) == key) {
			line->ns += ns;
			return 0;
		}
	}
	return key && worker->lines.count < MOST_LINES
		       ? VEC_PUSH(worker->lines, (struct worker_line){ stack, ns })
		       : 0;
}

/* Its loop waits for orders and for room in Python's multiprocessing. */
static bool awaits_orders(const struct stacks *stacks, const struct slice *slice)
{
	const char *file =
		slice->python_stack ? stack_function(stacks, slice->python_stack)->file : "";

	return slice->cause == CAUSE_INPUT || slice->cause == CAUSE_LOCK ||
	       (slice->cause != CAUSE_HOST_CODE &&
		(strstr(file, "selectors.py") || strstr(file, "multiprocessing/")));
}

static int add_slice(struct worker *worker, const struct stacks *stacks, const struct slice *slice,
		     uint64_t ns)
{
	switch (slice->cause) {
	case CAUSE_UNKNOWN:
		return 0;
	case CAUSE_PREEMPTED:
	case CAUSE_THROTTLED:
	case CAUSE_INTERRUPTS:
	case CAUSE_PROFILER:
		worker->preempted_ns += ns;
		return 0;
	case CAUSE_HOST_CODE:
	case CAUSE_GC:
	case CAUSE_MEMORY:
		worker->busy_ns += ns;
		break;
	default:
		if (awaits_orders(stacks, slice)) {
			worker->idle_ns += ns;
			return 0;
		}
		worker->blocked_ns += ns;
	}
	return add_line(worker, stacks, slice->python_stack, ns);
}

static int add_time(struct worker *worker, struct job_threads *threads, struct interval life)
{
	const struct thread_view *view = job_threads_view(threads, worker->thread);
	uint64_t open_ns = life.end_ns - life.start_ns;
	int err = view ? 0 : -ENOMEM;

	for (size_t i = view ? VEC_COUNT_UNTIL(view->slices, end_ns, life.start_ns) : 0;
	     !err && i < view->slices.count && view->slices.items[i].start_ns < life.end_ns; i++) {
		const struct slice *slice = &view->slices.items[i];
		uint64_t ns = overlap_ns(slice->start_ns, slice->end_ns, life);

		open_ns -= ns;
		err = add_slice(worker, &threads->job->trace->stacks, slice, ns);
	}
	worker->busy_ns += open_ns;
	return err;
}

static struct worker *worker_for(worker_list *workers, uint32_t thread)
{
	VEC_FOR(worker, *workers) {
		if (worker->thread == thread)
			return worker;
	}
	return VEC_PUSH(*workers, (struct worker){ .thread = thread }) ? NULL : VEC_LAST(*workers);
}

int workers_add(worker_list *workers, struct job_threads *threads, struct interval part)
{
	const struct job *job = threads->job;

	VEC_FOR(item, job->trace->threads) {
		const struct thread *thread = *item;
		struct interval life = interval_within(
			part, (struct interval){ thread->born_ns, thread->exit_ns ?: UINT64_MAX });
		struct worker *worker;

		if (thread->tid != thread->pid || thread->parent_pid != job->pid ||
		    !thread->watched || !is_loader(job->trace, thread) ||
		    life.start_ns >= life.end_ns || workers->count == MOST_WORKERS)
			continue;
		worker = worker_for(workers, thread->index);
		if (!worker || add_time(worker, threads, life))
			return -ENOMEM;
	}
	return 0;
}

static int by_time(const void *a, const void *b)
{
	return COMPARE(((const struct worker_line *)b)->ns, ((const struct worker_line *)a)->ns);
}

void workers_finish(worker_list *workers)
{
	VEC_FOR(worker, *workers)
		VEC_SORT(worker->lines, by_time);
}

void workers_free(worker_list *workers)
{
	VEC_FOR(worker, *workers)
		VEC_FREE(worker->lines);
	VEC_FREE(*workers);
}
