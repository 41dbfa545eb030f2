#include "analysis/trace/twin.h"

static void swap_job(struct job *a, struct job *b)
{
	SWAP(a->submissions, b->submissions);
	SWAP(a->queue_samples, b->queue_samples);
	SWAP(a->calls, b->calls);
	SWAP(a->marks, b->marks);
	SWAP(a->throttles, b->throttles);
	SWAP(a->followed_steps, b->followed_steps);
}

static void swap_thread(struct thread *a, struct thread *b)
{
	SWAP(a->absences, b->absences);
	SWAP(a->samples, b->samples);
	for (size_t type = 0; type < SPAN_TYPES; type++)
		SWAP(a->spans[type], b->spans[type]);
}

static int add_job(struct trace *twin, const struct job *original)
{
	struct job *job = malloc(sizeof(*job));

	if (!job || VEC_PUSH(twin->jobs, job)) {
		free(job);
		return -ENOMEM;
	}
	*job = *original;
	job->trace = twin;
	swap_job(job, &(struct job){ 0 });
	return map_set(&twin->job_by_pid, job->pid, twin->jobs.count - 1);
}

static int add_thread(struct trace *twin, const struct thread *original)
{
	struct thread *thread = malloc(sizeof(*thread));

	if (!thread || VEC_PUSH(twin->threads, thread)) {
		free(thread);
		return -ENOMEM;
	}
	*thread = *original;
	swap_thread(thread, &(struct thread){ 0 });
	return thread->index ? map_set(&twin->thread_by_tid, thread->tid, thread->index) : 0;
}

struct trace *twin_new(const struct trace *trace)
{
	struct trace *twin = malloc(sizeof(*twin)), empty = { 0 };
	int err = 0;

	if (!twin)
		return NULL;
	*twin = *trace;
	twin->jobs = empty.jobs;
	twin->threads = empty.threads;
	twin->cpu_runs = empty.cpu_runs;
	twin->job_by_pid = twin->thread_by_tid = (struct map){ 0 };
	VEC_FOR(job, trace->jobs)
		err = err ?: add_job(twin, *job);
	VEC_FOR(thread, trace->threads)
		err = err ?: add_thread(twin, *thread);
	if (!err)
		return twin;
	twin_free(twin);
	return NULL;
}

void twin_free(struct trace *twin)
{
	if (!twin)
		return;
	trace_forget_history(twin, UINT64_MAX);
	VEC_FOR(job, twin->jobs)
		free(*job);
	VEC_FOR(thread, twin->threads)
		free(*thread);
	VEC_FREE(twin->jobs);
	VEC_FREE(twin->threads);
	map_free(&twin->job_by_pid);
	map_free(&twin->thread_by_tid);
	free(twin);
}

void twin_swap_history(struct trace *twin, struct trace *trace)
{
	for (size_t i = 0; i < trace->jobs.count; i++)
		swap_job(twin->jobs.items[i], trace->jobs.items[i]);
	for (size_t i = 0; i < trace->threads.count; i++)
		swap_thread(twin->threads.items[i], trace->threads.items[i]);
	SWAP(twin->cpu_runs, trace->cpu_runs);
	SWAP(twin->refilled, trace->refilled);
	/* Whom an id means depends on the time. */
	SWAP(twin->job_by_pid, trace->job_by_pid);
	SWAP(twin->thread_by_tid, trace->thread_by_tid);
}
