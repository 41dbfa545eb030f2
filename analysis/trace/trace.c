/* A trace's lifetime and look-ups; build.c fills it. */
#include "analysis/trace/trace.h"

#include <inttypes.h>
#include <stdio.h>

#include "analysis/support/text.h"
#include "hal/abi/symbols.h"

/* Of processes under a job. A damaged capture may make them go round in a circle. */
#define MAX_GENERATIONS 8

struct trace *trace_new(void)
{
	struct trace *trace = calloc(1, sizeof(*trace));
	struct thread *nobody = calloc(1, sizeof(*nobody));

	if (!trace || !nobody || VEC_PUSH(trace->threads, nobody)) {
		free(nobody);
		free(trace);
		return NULL;
	}
	return trace;
}

static void free_history(struct thread *thread)
{
	VEC_FREE(thread->absences);
	VEC_FREE(thread->samples);
	for (size_t type = 0; type < SPAN_TYPES; type++)
		VEC_FREE(thread->spans[type]);
}

static void free_job_history(struct job *job)
{
	VEC_FREE(job->submissions);
	VEC_FREE(job->queue_samples);
	VEC_FREE(job->calls);
	VEC_FREE(job->marks);
	VEC_FREE(job->throttles);
	VEC_FREE(job->followed_steps);
}

static void free_job(struct job *job)
{
	free_job_history(job);
	VEC_FREE(job->properties);
	VEC_FREE(job->notes);
	VEC_FREE(job->host_devices);
	for (size_t i = 0; i < EVENT_SOURCES; i++)
		VEC_FREE(job->coverage_gaps[i]);
	VEC_FREE(job->ops);
	VEC_FREE(job->queues);
	VEC_FREE(job->kept_steps);
	VEC_FREE(job->idle_odds);
	VEC_FREE(job->device_times);
	VEC_FOR(kernel, job->kernels)
		free(kernel->tensors.items);
	VEC_FREE(job->kernels);
	VEC_FREE(job->launches);
	VEC_FREE(job->graph_kernels);
	VEC_FREE(job->allocations);
	VEC_FREE(job->communicators);
	VEC_FREE(job->gauges);
	map_free(&job->model_by_graph);
	map_free(&job->device_time_by_key);
	map_free(&job->op_by_key);
	map_free(&job->queue_by_key);
	free(job);
}

void trace_free(struct trace *trace)
{
	if (!trace)
		return;
	VEC_FOR(job, trace->jobs)
		free_job(*job);
	VEC_FOR(thread, trace->threads) {
		free_history(*thread);
		free(*thread);
	}
	VEC_FOR(device_event, trace->device_events)
		free(device_event->data);
	MAP_FOR(slot, trace->texts)
		free(map_pointer(&trace->texts, slot->key));
	VEC_FREE(trace->jobs);
	VEC_FREE(trace->threads);
	VEC_FREE(trace->cpu_runs);
	VEC_FREE(trace->losses);
	VEC_FREE(trace->device_events);
	VEC_FREE(trace->gauges);
	VEC_FREE(trace->properties);
	VEC_FREE(trace->notes);
	map_free(&trace->texts);
	stacks_free(&trace->stacks);
	map_free(&trace->job_by_pid);
	map_free(&trace->thread_by_tid);
	free(trace);
}

#define FORGET(vec, field, before_ns) VEC_DROP_FRONT(vec, VEC_COUNT_UNTIL(vec, field, before_ns))

static void forget_job(struct job *job, uint64_t before_ns)
{
	job->forgotten_submissions += VEC_COUNT_UNTIL(job->submissions, time_ns, before_ns);
	job->forgotten_calls += VEC_COUNT_UNTIL(job->calls, end_ns, before_ns);
	job->forgotten_marks += VEC_COUNT_UNTIL(job->marks, time_ns, before_ns);
	job->forgotten_steps += VEC_COUNT_UNTIL(job->followed_steps, end_ns, before_ns);
	FORGET(job->followed_steps, end_ns, before_ns);
	FORGET(job->submissions, time_ns, before_ns);
	FORGET(job->calls, end_ns, before_ns);
	FORGET(job->marks, time_ns, before_ns);
	FORGET(job->queue_samples, time_ns, before_ns);
	FORGET(job->throttles, end_ns, before_ns);
	if (before_ns == UINT64_MAX)
		free_job_history(job);
}

static void forget_thread(struct thread *thread, uint64_t before_ns)
{
	if ((thread->exit_ns && thread->exit_ns <= before_ns) || before_ns == UINT64_MAX)
		free_history(thread);
	FORGET(thread->absences, end_ns, before_ns);
	FORGET(thread->samples, time_ns, before_ns);
	for (size_t type = 0; type < SPAN_TYPES; type++)
		FORGET(thread->spans[type], end_ns, before_ns);
}

void trace_forget_history(struct trace *trace, uint64_t before_ns)
{
	VEC_FOR(job, trace->jobs)
		forget_job(*job, before_ns);
	VEC_FOR(thread, trace->threads)
		forget_thread(*thread, before_ns);
	FORGET(trace->cpu_runs, end_ns, before_ns);
	if (before_ns == UINT64_MAX)
		VEC_FREE(trace->cpu_runs);
}

void trace_forget(struct trace *trace, uint64_t before_ns)
{
	trace_forget_history(trace, before_ns);
	VEC_FOR(device_event, trace->device_events) {
		if (device_event->event.time_ns <= before_ns)
			free(device_event->data);
	}
	FORGET(trace->device_events, event.time_ns, before_ns);
	FORGET(trace->losses, end_ns, before_ns);
	FORGET(trace->gauges, time_ns, before_ns);
	VEC_FOR(job, trace->jobs)
		FORGET((*job)->gauges, time_ns, before_ns);
	/* A long step may reach back into a gap that has ended. */
	VEC_FOR(job, trace->jobs) {
		for (size_t i = 0; i < EVENT_SOURCES; i++) {
			size_t ended = VEC_COUNT_UNTIL((*job)->coverage_gaps[i], end_ns, before_ns);

			VEC_DROP_FRONT((*job)->coverage_gaps[i], ended - MIN(ended, 1));
		}
	}
	trace->first_ns = MIN(MAX(trace->first_ns, before_ns), trace->last_ns);
}

const char *trace_text(const struct trace *trace, uint32_t id)
{
	return (id ? map_pointer(&trace->texts, id) : NULL) ?: "";
}

static const char *find_property(const struct trace *trace, const property_list *properties,
				 const char *name)
{
	VEC_FOR(property, *properties) {
		if (strcmp(trace_text(trace, property->name), name) == 0)
			return trace_text(trace, property->text);
	}
	return NULL;
}

const char *trace_property(const struct trace *trace, const char *name)
{
	return find_property(trace, &trace->properties, name);
}

const char *job_property(const struct job *job, const char *name)
{
	return find_property(job->trace, &job->properties, name);
}

int64_t property_number(const char *text, int64_t fallback)
{
	char *end;
	int64_t value;

	if (!text)
		return fallback;
	errno = 0;
	value = strtoll(text, &end, 10);
	return end == text || *end || errno ? fallback : value;
}

int job_rank(const struct job *job)
{
	return rank_from_variables(job_property(job, PROPERTY_ENV_PREFIX "RANK"),
				   job_property(job, PROPERTY_ENV_PREFIX "RANK_ID"));
}

int64_t job_world_size(const struct job *job)
{
	const char *size = job_property(job, PROPERTY_ENV_PREFIX "WORLD_SIZE");

	return MAX(property_number(size ?: job_property(job, PROPERTY_ENV_PREFIX "RANK_SIZE"), -1),
		   -1);
}

struct job *trace_job(const struct trace *trace, uint32_t pid)
{
	const uint64_t *index = map_find(&trace->job_by_pid, pid);

	return index ? trace->jobs.items[*index] : NULL;
}

const char *thread_name(const struct trace *trace, uint32_t thread)
{
	const char *name = trace_text(trace, trace->threads.items[thread]->name);

	return *name ? name : "?";
}

const char *thread_label(const struct trace *trace, uint32_t thread)
{
	const struct thread *found = trace->threads.items[thread];
	const char *python = trace_text(trace, found->python_name),
		   *name = thread_name(trace, thread);
	/* A thread starts with the name of its maker. From 3.14 on, Python gives it its own, cut
	 * short. */
	bool is_renamed = !text_starts_with(trace_text(trace, found->process_name), name) &&
			  !text_starts_with(python, name) && !text_starts_with(name, "python");

	return !*python || is_renamed || text_starts_with(python, "Dummy-") ? name : python;
}

bool thread_works_for(const struct thread *thread, const struct job *job)
{
	const struct trace *trace = job->trace;

	if (!thread->watched || thread->flags & THREAD_OF_KERNEL)
		return false;
	for (int i = 0; i < MAX_GENERATIONS && thread->pid != job->pid; i++) {
		if (!thread->pid || trace_job(trace, thread->pid))
			return false;
		if (thread->parent_pid == job->pid || (!i && thread->flags & THREAD_OF_PEER))
			return true;
		thread = trace->threads.items[map_get(&trace->thread_by_tid, thread->parent_pid)];
	}
	return thread->pid == job->pid;
}

const char *op_name(const struct job *job, uint32_t op, char buffer[OP_NAME_SIZE])
{
	const struct op *found = &job->ops.items[op];

	if (found->name)
		return trace_text(job->trace, found->name);
	if (!found->address)
		return found->type;
	snprintf(buffer, OP_NAME_SIZE, "%s@0x%" PRIx64, found->type, found->address);
	return buffer;
}

const char *call_name(const struct trace *trace, uint32_t call_id)
{
	static const char *const names[] = {
		[CALL_STREAM_SYNC] = "rtStreamSynchronize",
		[CALL_EVENT_SYNC] = "rtEventSynchronize",
		[CALL_DEVICE_SYNC] = "rtDeviceSynchronize",
		[CALL_COPY] = "rtMemcpy",
		[CALL_ALLOC] = "rtMalloc",
		[CALL_FREE] = "rtFree",
		[CALL_REPLAY] = "rtModelExecute",
		[CALL_COMPILE] = "aclopCompile",
		[CALL_FEED] = "acltdtSendTensor",
		[CALL_RANGE] = "mstxRangeStartA",
		[CALL_STEP_PROBE] = "step probe",
		[CALL_ALL_REDUCE] = "HcclAllReduce",
		[CALL_REDUCE_SCATTER] = "HcclReduceScatter",
		[CALL_ALL_GATHER] = "HcclAllGather",
		[CALL_BROADCAST] = "HcclBroadcast",
		[CALL_SEND] = "HcclSend",
		[CALL_RECEIVE] = "HcclRecv",
		[CALL_ALL_TO_ALL] = "HcclAlltoAll",
		[CALL_SEND_RECEIVE] = "HcclBatchSendRecv",
		[CALL_REDUCE] = "HcclReduce",
		[CALL_SCATTER] = "HcclScatter",
		[CALL_ALL_GATHER_V] = "HcclAllGatherV",
		[CALL_REDUCE_SCATTER_V] = "HcclReduceScatterV",
		[CALL_ALL_TO_ALL_V] = "HcclAlltoAllV",
	};
	const char *name = call_id < ARRAY_SIZE(names) ? names[call_id] : NULL;
	char property[32];

	if (call_id >= CALL_USER) {
		snprintf(property, sizeof(property), PROPERTY_PROBE_PREFIX "%u",
			 call_id - CALL_USER);
		name = trace_property(trace, property);
	}
	return name ? name : "unknown call";
}

const char *job_group_name(const struct job *job, uint64_t communicator)
{
	for (size_t i = job->communicators.count; i--;) {
		if (job->communicators.items[i].address == communicator)
			return trace_text(job->trace, job->communicators.items[i].name);
	}
	return NULL;
}

const struct gauge *job_last_gauge(const struct job *job, enum gauge_kind kind)
{
	for (size_t i = job->gauges.count; i--;) {
		if (job->gauges.items[i].kind == kind)
			return &job->gauges.items[i];
	}
	return NULL;
}
