/* Takes a trace's events: keeps those of the whole host, and passes on the rest. */
#include "analysis/trace/build.h"

#include "analysis/capture/event_kinds.h"
#include "analysis/support/text.h"
#include "analysis/trace/coverage.h"

static inline struct job *job_of(struct trace *trace, const struct event *event)
{
	if (!trace->recent_job || trace->recent_job->pid != event->pid)
		trace->recent_job = trace_job(trace, event->pid);
	return trace->recent_job;
}

static int add_job(struct trace *trace, const struct event *event)
{
	struct job *job = calloc(1, sizeof(*job));

	if (!job || VEC_PUSH(trace->jobs, job)) {
		free(job);
		return -ENOMEM;
	}
	job->trace = trace;
	job->pid = event->pid;
	job->attached_ns = event->time_ns;
	job->probed_ns = event->job.probed_ns;
	job->first_device = DEVICE_UNKNOWN;
	trace->recent_job = NULL;
	return map_set(&trace->job_by_pid, job->pid, trace->jobs.count - 1)
		       ?: coverage_take_options(job);
}

static int add_text(struct trace *trace, const struct event *event, const void *data)
{
	char *text;

	if (!event->string.id || map_find(&trace->texts, event->string.id))
		return 0;
	text = text_printable(data, event->data_size);
	if (text && map_set(&trace->texts, event->string.id, (uintptr_t)text) == 0)
		return 0;
	free(text);
	return -ENOMEM;
}

static int add_loss(struct trace *trace, const struct event *event)
{
	uint64_t end_ns = before(event->time_ns, event->lost.ended_ago_ns);
	struct interval loss = { before(end_ns, event->lost.duration_ns), end_ns };

	trace->lost_events += event->lost.count;
	while (trace->losses.count && VEC_BACK(trace->losses).end_ns >= loss.start_ns) {
		const struct interval *last = &trace->losses.items[--trace->losses.count];

		loss = (struct interval){ MIN(loss.start_ns, last->start_ns),
					  MAX(loss.end_ns, last->end_ns) };
	}
	return VEC_PUSH(trace->losses, loss);
}

static int add_device_event(struct trace *trace, const struct event *event, const void *data)
{
	struct device_event copy = { *event, malloc(event->data_size + 1) };

	if (!copy.data || VEC_PUSH(trace->device_events, copy)) {
		free(copy.data);
		return -ENOMEM;
	}
	if (event->data_size)
		memcpy(copy.data, data, event->data_size);
	return 0;
}

static int add_gauge(gauge_list *gauges, const struct event *event, const void *data)
{
	struct gauge gauge = { event->time_ns,	    event->gauge.kind, event->gauge.subject,
			       event->gauge.parent, event->gauge.name, { 0 } };

	memset(gauge.values, 0xff, sizeof(gauge.values));
	if (event->data_size)
		memcpy(gauge.values, data, MIN(event->data_size, sizeof(gauge.values)));
	return VEC_PUSH(*gauges, gauge);
}

static int take_event(void *context, const struct event *event, const void *data)
{
	struct trace *trace = context;
	struct job *job = event->pid ? job_of(trace, event) : NULL;

	if (event->time_ns < trace->last_ns || event->time_ns > MAX_TIME_NS)
		return -EBADMSG;
	if (!trace->events++)
		trace->first_ns = event->time_ns;
	trace->last_ns = event->time_ns;
	if (event->tid)
		return take_thread_event(trace, job, event, data);
	switch (event->kind) {
	case EVENT_STRING:
		return add_text(trace, event, data);
	case EVENT_FRAME:
		return add_frame(trace, event, data);
	case EVENT_JOB:
		return add_job(trace, event);
	case EVENT_LOST:
		return add_loss(trace, event);
	case EVENT_DEVICE:
		return add_device_event(trace, event, data);
	case EVENT_GAUGE:
		return job || !event->pid
			       ? add_gauge(job ? &job->gauges : &trace->gauges, event, data)
			       : 0;
	default:
		break;
	}
	if (job)
		return event->kind >= EVENT_KERNEL ? take_kernel_event(job, event, data)
						   : take_job_event(job, event);
	if (event->kind == EVENT_NOTE)
		return VEC_PUSH(trace->notes, event->note.text);
	return event->kind == EVENT_PROPERTY && !event->pid
		       ? set_property(trace, &trace->properties, event)
		       : 0;
}

struct event_sink trace_sink(struct trace *trace)
{
	return (struct event_sink){ take_event, trace };
}

/* Ids come round again, so each must mean whom it meant at that time. Their keys are all there. */
static void rewind_pids(struct trace *trace, uint64_t time_ns)
{
	for (size_t i = trace->jobs.count; i--;)
		map_set(&trace->job_by_pid, trace->jobs.items[i]->pid, i);
	for (size_t i = 0; i < trace->jobs.count && trace->jobs.items[i]->attached_ns <= time_ns;
	     i++)
		map_set(&trace->job_by_pid, trace->jobs.items[i]->pid, i);
	trace->recent_job = NULL;
	trace->recent_thread = NULL;
}

static void rewind_tids(struct trace *trace, uint64_t time_ns)
{
	for (size_t i = trace->threads.count; i-- > 1;)
		map_set(&trace->thread_by_tid, trace->threads.items[i]->tid, i);
	for (size_t i = 1; i < trace->threads.count; i++) {
		const struct thread *thread = trace->threads.items[i];

		if (thread->born_ns && thread->born_ns <= time_ns)
			map_set(&trace->thread_by_tid, thread->tid, i);
	}
}

static void pass_tid_on(struct trace *trace, const struct event *event)
{
	const struct thread *holder =
		trace->threads.items[map_get(&trace->thread_by_tid, event->tid)];

	if (holder->successor && trace->threads.items[holder->successor]->born_ns <= event->time_ns)
		map_set(&trace->thread_by_tid, event->tid, holder->successor);
	trace->recent_thread = NULL;
}

static int retake_event(void *context, const struct event *event, const void *data)
{
	struct trace *trace = context;
	struct job *job = event->pid ? job_of(trace, event) : NULL;

	if (job && job->attached_ns > event->time_ns)
		job = NULL;
	if (event->kind == EVENT_QUEUE || event->kind == EVENT_THROTTLE)
		return job && !event->tid ? take_job_event(job, event) : 0;
	if (event->kind == EVENT_JOB)
		rewind_pids(trace, event->time_ns);
	if (event->kind == EVENT_TASK_NEW)
		pass_tid_on(trace, event);
	return event->tid && !event_is_lasting(event) ? take_thread_event(trace, job, event, data)
						      : 0;
}

struct event_sink trace_refill_sink(struct trace *trace, struct interval held)
{
	/* The arrays keep their room, as fresh pages cost more than all else in a refill. */
	trace_forget_history(trace, UINT64_MAX - 1);
	trace->refilled = held;
	rewind_pids(trace, held.start_ns);
	rewind_tids(trace, held.start_ns);
	return (struct event_sink){ retake_event, trace };
}
