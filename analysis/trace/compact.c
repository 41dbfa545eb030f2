#include "analysis/trace/compact.h"

#include <stdio.h>

/* Below these, a pass gives back less than a megabyte. */
#define FEWEST_NEW_THREADS 1024
#define FEWEST_NEW_TEXTS 16384

int trace_drop_job(struct trace *trace, struct job *job)
{
	struct trace *dropped = trace_new();
	size_t kept = 0;
	int err = 0;

	if (!dropped || VEC_PUSH(dropped->jobs, job)) {
		trace_free(dropped);
		return -ENOMEM;
	}
	map_remove(&trace->job_by_pid, job->pid);
	VEC_FOR(other, trace->jobs) {
		if (*other == job)
			continue;
		err = err ?: map_set(&trace->job_by_pid, (*other)->pid, kept);
		trace->jobs.items[kept++] = *other;
	}
	trace->jobs.count = kept;
	trace->recent_job = NULL;
	trace_free(dropped);
	return err;
}

/* A walk over references marks their targets in `marks` or `table`, or renumbers them by that. */
struct walk {
	const struct map *marks;
	uint32_t *table;
	size_t size;
	bool renumbers;
};

static void visit(const struct walk *walk, uint32_t *reference)
{
	uint64_t *mark = walk->marks ? map_find(walk->marks, *reference) : NULL;

	if (mark)
		*mark = true;
	if (*reference >= walk->size)
		return;
	if (walk->renumbers)
		*reference = walk->table[*reference];
	else
		walk->table[*reference] = true;
}

#define VISIT(walk, vec, field)                                                                    \
	VEC_FOR(item, vec)                                                                         \
	visit(walk, &item->field)

static void walk_threads(struct trace *trace, const struct walk *walk)
{
	VEC_FOR(job, trace->jobs) {
		VISIT(walk, (*job)->submissions, thread);
		VISIT(walk, (*job)->calls, thread);
		VISIT(walk, (*job)->marks, thread);
	}
	VEC_FOR(thread, trace->threads) {
		VISIT(walk, (*thread)->absences, waker);
		VISIT(walk, (*thread)->absences, rival);
		for (size_t type = 0; type < SPAN_TYPES; type++)
			VISIT(walk, (*thread)->spans[type], thread);
	}
	VISIT(walk, trace->cpu_runs, thread);
}

static void walk_job_texts(struct job *job, const struct walk *walk)
{
	VISIT(walk, job->properties, name);
	VISIT(walk, job->properties, text);
	VISIT(walk, job->ops, name);
	VISIT(walk, job->ops, other_name);
	VISIT(walk, job->kernels, name);
	VISIT(walk, job->kernels, type);
	VISIT(walk, job->kernels, attributes);
	VISIT(walk, job->launches, name);
	VISIT(walk, job->graph_kernels, name);
	VISIT(walk, job->marks, text);
	VISIT(walk, job->marks, domain);
	VISIT(walk, job->allocations, name);
	VISIT(walk, job->communicators, name);
	VISIT(walk, job->gauges, name);
	VISIT(walk, job->throttles, cgroup);
	VEC_FOR(note, job->notes)
		visit(walk, note);
}

static void walk_thread_texts(struct thread *thread, const struct walk *walk)
{
	visit(walk, &thread->name);
	visit(walk, &thread->process_name);
	visit(walk, &thread->python_name);
	VISIT(walk, thread->samples, function);
	VISIT(walk, thread->samples, file);
	VEC_FOR(absence, thread->absences) {
		if (absence->class != SYSCALL_FUTEX)
			visit(walk, &(uint32_t){ (uint32_t)absence->object });
	}
	for (size_t type = 0; type < SPAN_TYPES; type++)
		VISIT(walk, thread->spans[type], name);
}

static void walk_stacks(struct trace *trace, const struct walk *walk)
{
	VEC_FOR(job, trace->jobs) {
		VISIT(walk, (*job)->calls, python_stack);
		VISIT(walk, (*job)->launches, stack);
		VISIT(walk, (*job)->launches, module);
		VISIT(walk, (*job)->allocations, stack);
		VISIT(walk, (*job)->allocations, module);
	}
	VEC_FOR(thread, trace->threads) {
		VISIT(walk, (*thread)->samples, kernel_stack);
		VISIT(walk, (*thread)->samples, python_stack);
		VISIT(walk, (*thread)->absences, python_stack);
		for (size_t type = 0; type < SPAN_TYPES; type++)
			VISIT(walk, (*thread)->spans[type], python_stack);
	}
}

static int compact_stacks(struct trace *trace, const struct map *live_ids)
{
	struct walk walk = { .table = calloc(trace->stacks.frames.count + 1, sizeof(uint32_t)),
			     .size = trace->stacks.frames.count };
	int err;

	if (!walk.table)
		return -ENOMEM;
	walk_stacks(trace, &walk);
	err = stacks_sweep(&trace->stacks, walk.table, live_ids);
	walk.renumbers = true;
	if (!err)
		walk_stacks(trace, &walk);
	free(walk.table);
	return err;
}

static void drop_affinity(struct trace *trace, const struct thread *thread)
{
	struct job *job = trace_job(trace, thread->pid);
	char name[32];
	size_t kept = 0;

	if (!job || !thread->submits)
		return;
	snprintf(name, sizeof(name), PROPERTY_AFFINITY_PREFIX "%u", thread->tid);
	VEC_FOR(property, job->properties) {
		if (strcmp(trace_text(trace, property->name), name) != 0)
			job->properties.items[kept++] = *property;
	}
	job->properties.count = kept;
}

static bool is_current(const struct trace *trace, const struct thread *thread)
{
	return !thread->index ||
	       (thread->watched && (!thread->exit_ns || thread->exit_ns >= trace->first_ns));
}

/* `dropped` has room for them all. */
static void sweep_threads(struct trace *trace, uint32_t *table, struct trace *dropped)
{
	size_t kept = 0;

	for (size_t old = 0; old < trace->threads.count; old++) {
		struct thread *thread = trace->threads.items[old];
		uint64_t *by_tid = map_find(&trace->thread_by_tid, thread->tid);
		bool has_tid = old && by_tid && *by_tid == old;

		if (table[old] || is_current(trace, thread)) {
			table[old] = thread->index = kept;
			trace->threads.items[kept++] = thread;
			if (has_tid)
				*by_tid = thread->index;
			continue;
		}
		if (has_tid) {
			map_remove(&trace->thread_by_tid, thread->tid);
			drop_affinity(trace, thread);
		}
		dropped->threads.items[dropped->threads.count++] = thread;
	}
	trace->threads.count = kept;
	trace->recent_thread = NULL;
}

static int compact_threads(struct trace *trace)
{
	struct walk walk = { .table = calloc(trace->threads.count, sizeof(uint32_t)),
			     .size = trace->threads.count };
	struct trace *dropped = trace_new();
	int err = walk.table && dropped ? VEC_RESERVE(dropped->threads, walk.size + 1) : -ENOMEM;

	if (!err) {
		walk_threads(trace, &walk);
		sweep_threads(trace, walk.table, dropped);
		walk.renumbers = true;
		walk_threads(trace, &walk);
	}
	trace_free(dropped);
	free(walk.table);
	return err;
}

static int compact_texts(struct trace *trace, const struct map *live_texts)
{
	struct map marks = { 0 };
	struct walk walk = { .marks = &marks };
	int err = 0;

	MAP_FOR(slot, trace->texts)
		err = err ?: map_set(&marks, slot->key, map_find(live_texts, slot->key) != NULL);
	VISIT(&walk, trace->properties, name);
	VISIT(&walk, trace->properties, text);
	VEC_FOR(note, trace->notes)
		visit(&walk, note);
	VEC_FOR(job, trace->jobs)
		walk_job_texts(*job, &walk);
	VEC_FOR(thread, trace->threads)
		walk_thread_texts(*thread, &walk);
	MAP_FOR(slot, marks) {
		if (err || slot->value)
			continue;
		free(map_pointer(&trace->texts, slot->key));
		map_remove(&trace->texts, slot->key);
	}
	map_free(&marks);
	return err;
}

static size_t ids_in_use(const struct trace *trace)
{
	return trace->texts.count + trace->stacks.frame_by_id.count;
}

bool trace_needs_compacting(const struct trace *trace, const struct compaction *last)
{
	return trace->threads.count >= last->threads + FEWEST_NEW_THREADS + last->threads / 4 ||
	       ids_in_use(trace) >= last->texts + FEWEST_NEW_TEXTS + last->texts / 4;
}

int trace_compact(struct trace *trace, const struct map *live_texts, struct compaction *last)
{
	int err = compact_threads(trace) ?: compact_stacks(trace, live_texts) ?: compact_texts(trace, live_texts);

	last->threads = trace->threads.count;
	last->texts = ids_in_use(trace);
	return err;
}
