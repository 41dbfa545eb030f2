/* Files each event under its job and thread. Events may come from any file, so trust none. */
#include "analysis/support/text.h"
#include "analysis/trace/trace.h"
#include "hal/abi/ioctls.h"

/* Ids are given in order; a jump beyond this is no recorder's work. */
#define MAX_TEXT_ID_JUMP (1U << 20)
/* 146 years: lets later stages add and subtract times freely. */
#define MAX_TIME_NS (1ULL << 62)
#define KEY_NO_ADDRESS (1ULL << 63)
#define KEY_CALL (1ULL << 62)

static uint64_t before(uint64_t time_ns, uint64_t duration_ns)
{
	return time_ns - MIN(time_ns, duration_ns);
}

static struct thread *new_thread(struct trace *trace, uint32_t tid)
{
	struct thread *thread = calloc(1, sizeof(*thread));

	if (!thread || VEC_PUSH(trace->threads, thread)) {
		free(thread);
		return NULL;
	}
	thread->index = trace->threads.count - 1;
	thread->tid = tid;
	trace->recent_thread = NULL;
	return map_set(&trace->thread_by_tid, tid, thread->index) ? NULL : thread;
}

static struct thread *thread_for(struct trace *trace, uint32_t tid)
{
	uint64_t index = tid ? map_get(&trace->thread_by_tid, tid) : 0;

	return index || !tid ? trace->threads.items[index] : new_thread(trace, tid);
}

static inline struct thread *thread_of(struct trace *trace, const struct event *event)
{
	struct thread *thread = trace->recent_thread;

	if (!thread || thread->tid != event->tid) {
		thread = thread_for(trace, event->tid);
		trace->recent_thread = thread;
		if (thread && thread->index && event->pid)
			thread->pid = event->pid;
	}
	return thread;
}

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
	return map_set(&trace->job_by_pid, job->pid, trace->jobs.count - 1);
}

static int add_text(struct trace *trace, const struct event *event, const void *data)
{
	uint32_t id = event->string.id;

	if (!id || id > trace->texts.count + MAX_TEXT_ID_JUMP ||
	    id > 2 * MAX_TEXT_ID_JUMP + trace->events)
		return 0;
	while (trace->texts.count <= id) {
		if (VEC_PUSH(trace->texts, NULL))
			return -ENOMEM;
	}
	if (!trace->texts.items[id])
		trace->texts.items[id] = text_printable(data, event->data_size);
	return trace->texts.items[id] ? 0 : -ENOMEM;
}

static int set_property(property_list *properties, const struct event *event)
{
	VEC_FOR(property, *properties) {
		if (property->name == event->property.name) {
			property->text = event->property.text;
			return 0;
		}
	}
	return VEC_PUSH(*properties,
			(struct property){ event->property.name, event->property.text });
}

/* These return an index, or -ENOMEM. */
static int64_t add_op(struct job *job, uint64_t key, struct op op)
{
	if (VEC_PUSH(job->ops, op) || map_set(&job->op_by_key, key, job->ops.count - 1))
		return -ENOMEM;
	return (int64_t)job->ops.count - 1;
}

static int64_t op_for(struct job *job, uint64_t key, struct op op)
{
	const uint64_t *known = map_find(&job->op_by_key, key);

	return known ? (int64_t)*known : add_op(job, key, op);
}

static int64_t op_of_task(struct job *job, const struct task *task, const struct event *event)
{
	uint64_t key = task->address ?: KEY_NO_ADDRESS | key_pair(task->type, event->send.name);
	const uint64_t *known = map_find(&job->op_by_key, key);

	if (known)
		return (int64_t)*known;
	return add_op(job, key,
		      (struct op){ .address = task->address,
				   .type = task_type_name(event->send.chip, task->type)
						   ?: UNKNOWN_TASK_TYPE,
				   .name = event->send.name });
}

static inline int64_t queue_for(struct job *job, uint16_t device, uint16_t id)
{
	const uint64_t *known;
	uint64_t key;

	/* Ioctls and procfs do not say how the job numbers its device; most jobs have only one. */
	if (job->first_device == DEVICE_UNKNOWN)
		job->first_device = device;
	key = key_pair(device == job->first_device ? DEVICE_UNKNOWN : device, id);
	known = map_find(&job->queue_by_key, key);
	if (known)
		return (int64_t)*known;
	if (job->queues.count > UINT16_MAX ||
	    VEC_PUSH(job->queues, (struct queue){ .id = id, .stream = -1 }) ||
	    map_set(&job->queue_by_key, key, job->queues.count - 1))
		return -ENOMEM;
	return (int64_t)job->queues.count - 1;
}

static int add_submission(struct job *job, struct thread *thread, const struct event *event)
{
	struct task task = task_decode(event->send.chip, event->send.header, event->send.subtype,
				       event->send.address);
	int64_t op = op_of_task(job, &task, event);
	int64_t queue = queue_for(job, event->send.device, event->send.queue);

	if (op < 0 || queue < 0)
		return -ENOMEM;
	job->chip = event->send.chip;
	job->queues.items[queue].fed = true;
	job->queues.items[queue].stream = task.stream;
	thread->submits = true;
	return VEC_PUSH(job->submissions, (struct submission){
						  .time_ns = event->time_ns,
						  .op = op,
						  .thread = thread->index,
						  .task_id = task.id,
						  .queue = queue,
						  .entries = MIN(event->send.entries, UINT8_MAX),
						  .class = task.class,
					  });
}

static int name_operator(struct job *job, const struct event *event)
{
	uint64_t address = event->operator_name.address;
	int64_t index = op_for(job, address, (struct op){ .address = address, .type = "kernel" });
	struct op *op;

	if (index < 0)
		return -ENOMEM;
	op = &job->ops.items[index];
	if (!op->name)
		op->name = event->operator_name.name;
	else if (op->name != event->operator_name.name)
		op->other_name = event->operator_name.name;
	return 0;
}

static int add_queue_sample(struct job *job, const struct event *event)
{
	int64_t queue = queue_for(job, event->queue.device, event->queue.queue);

	if (queue < 0)
		return -ENOMEM;
	if (event->queue.head >= event->queue.depth || event->queue.tail >= event->queue.depth)
		return 0;
	return VEC_PUSH(job->queue_samples,
			(struct queue_sample){
				.time_ns = event->time_ns,
				.read_ns = MIN(event->queue.read_ns, event->time_ns),
				.queue = queue,
				.head = event->queue.head,
				.tail = event->queue.tail,
				.depth = event->queue.depth,
				.flags = event->queue.flags,
			});
}

static struct span span_of(const struct thread *thread, uint64_t end_ns, uint64_t duration_ns)
{
	return (struct span){ .start_ns = before(end_ns, duration_ns),
			      .end_ns = end_ns,
			      .thread = thread->index,
			      .direction = -1 };
}

/* Communication calls only enqueue, so the tasks sent inside one are the collective. */
static int claim_collective(struct job *job, const struct span *call)
{
	int64_t op = op_for(job, KEY_CALL | call->code,
			    (struct op){ .type = call_name(job->trace, call->code) });

	for (size_t i = job->submissions.count; op >= 0 && i--;) {
		struct submission *submission = &job->submissions.items[i];

		if (submission->time_ns <= call->start_ns)
			break;
		if (submission->thread == call->thread) {
			submission->class = TASK_COLLECTIVE;
			submission->op = op;
		}
	}
	return op < 0 ? -ENOMEM : 0;
}

/* Ranges nest, so the one looked for is among the last few marks. */
#define MAX_RANGE_SEARCH 4096

static struct mark *range_start(struct job *job, uint32_t thread, uint32_t range)
{
	for (size_t back = 1; back <= MIN(job->marks.count, MAX_RANGE_SEARCH); back++) {
		struct mark *mark = &job->marks.items[job->marks.count - back];

		if (mark->type == MARK_RANGE_START &&
		    (thread ? mark->thread == thread : mark->range == range))
			return mark;
	}
	return NULL;
}

static int add_mark(struct job *job, const struct thread *thread, const struct event *event)
{
	struct mark mark = { event->time_ns, event->mark.text, event->mark.range, thread->index,
			     event->mark.type };

	if (mark.type == MARK_RANGE_END) {
		const struct mark *start = range_start(job, 0, mark.range);

		mark.text = start ? start->text : 0;
	}
	return VEC_PUSH(job->marks, mark);
}

static int add_call(struct job *job, struct thread *thread, const struct event *event)
{
	struct span call = span_of(thread, event->time_ns, event->call.duration_ns);

	if (event->call.id == CALL_RANGE) {
		struct mark *start = range_start(job, thread->index, 0);

		if (start)
			start->range = event->call.result;
		return 0;
	}
	call.code = event->call.id;
	call.result = (int32_t)event->call.result;
	call.open = event->call.flags & CALL_OPEN;
	memcpy(call.arguments, event->call.arguments, sizeof(call.arguments));
	thread->calls = true;
	thread->syncs |= call_is_sync(call.code);
	if (call_is_collective(call.code) && claim_collective(job, &call))
		return -ENOMEM;
	return VEC_PUSH(job->calls, call);
}

static int add_syscall(struct thread *thread, const struct event *event, const void *data)
{
	struct span span = span_of(thread, event->time_ns, event->syscall.duration_ns);
	const struct ioctl_command *command;

	span.result = event->syscall.result;
	span.name = event->syscall.file;
	span.file_type = event->syscall.file_type;
	if (event->kind == EVENT_SYSCALL) {
		span.code = event->syscall.class;
		return VEC_PUSH(thread->spans[SPAN_SYSCALL], span);
	}
	span.code = event->syscall.command;
	command = ioctl_find(span.code);
	if (command) {
		struct ioctl_fields fields = ioctl_decode(command, data, event->data_size);

		span.arguments[0] = fields.bytes;
		span.arguments[1] = fields.address;
		span.direction = (int8_t)fields.direction;
	}
	return VEC_PUSH(thread->spans[SPAN_IOCTL], span);
}

static int add_streak(struct thread *thread, enum span_type type, const struct event *event)
{
	const struct span *last = VEC_LAST(thread->spans[type]);
	uint64_t end_ns = before(event->time_ns, event->streak.ended_ago_ns);

	if (last && end_ns < last->end_ns)
		return 0;
	return VEC_PUSH(thread->spans[type], span_of(thread, end_ns, event->streak.duration_ns));
}

static int add_interrupt(struct thread *thread, const struct event *event)
{
	struct span span = span_of(thread, event->time_ns, event->interrupt.duration_ns);

	span.code = event->interrupt.type;
	span.arguments[0] = event->interrupt.number;
	span.name = event->interrupt.name;
	return VEC_PUSH(thread->spans[SPAN_INTERRUPT], span);
}

static int add_absence(struct trace *trace, struct thread *thread, const struct event *event)
{
	uint64_t ready_ns = before(
		event->time_ns, key_pair(event->off_cpu.runnable_high, event->off_cpu.runnable_ns));
	const struct thread *waker = thread_for(trace, event->off_cpu.waker);
	const struct thread *rival = thread_for(trace, event->off_cpu.rival);

	if (!waker || !rival)
		return -ENOMEM;
	return VEC_PUSH(thread->absences,
			(struct absence){
				.start_ns = before(ready_ns, event->off_cpu.blocked_ns),
				.ready_ns = ready_ns,
				.end_ns = event->time_ns,
				.object = event->off_cpu.object,
				.waker = waker->index,
				.rival = rival->index,
				.cpu = event->cpu,
				.class = event->off_cpu.class,
				.file_type = event->off_cpu.file_type,
				.flags = event->off_cpu.flags,
			});
}

/* The stack belongs to whatever the thread has just finished. */
static void attach_wait_stack(struct job *job, struct thread *thread, const struct event *event)
{
	struct span *call = job ? VEC_LAST(job->calls) : NULL;
	struct span *syscall = VEC_LAST(thread->spans[SPAN_SYSCALL]);
	uint32_t stack = event->python.python_stack;
	struct absence *absence = VEC_LAST(thread->absences);

	if (call && call->thread == thread->index && call->end_ns == event->time_ns) {
		call->python_stack = stack;
		return;
	}
	if (syscall && syscall->end_ns == event->time_ns)
		syscall->python_stack = stack;
	/* It may have been preempted between waking and returning. */
	if (absence && absence->class == SYSCALL_NONE && thread->absences.count > 1)
		absence--;
	if (absence && absence->class != SYSCALL_NONE && !absence->python_stack &&
	    VEC_LAST(thread->absences)->end_ns + NS_PER_MS >= event->time_ns)
		absence->python_stack = stack;
}

static void add_python(struct job *job, struct thread *thread, const struct event *event)
{
	struct sample *sample = VEC_LAST(thread->samples);

	if (event->python.moment == PYTHON_AT_WAIT) {
		attach_wait_stack(job, thread, event);
	} else if (sample && sample->time_ns + NS_PER_MS / 2 >= event->time_ns) {
		sample->collecting = event->python.collecting;
		sample->python_stack = event->python.python_stack;
	}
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

static int add_host_device(struct job *job, uint16_t device)
{
	VEC_FOR(known, job->host_devices) {
		if (*known == device)
			return 0;
	}
	return VEC_PUSH(job->host_devices, device);
}

static int add_kept_step(struct job *job, const struct event *event)
{
	const struct kept_step *last = VEC_LAST(job->kept_steps);

	if (event->step.end_ns <= event->step.start_ns || event->step.end_ns > MAX_TIME_NS ||
	    (last && event->step.start_ns < last->end_ns))
		return 0;
	return VEC_PUSH(job->kept_steps,
			(struct kept_step){ event->step.start_ns, event->step.end_ns,
					    event->step.index, event->step.source });
}

static int take_job_event(struct job *job, const struct event *event)
{
	switch (event->kind) {
	case EVENT_QUEUE:
		return add_queue_sample(job, event);
	case EVENT_JOB_DEVICE:
		return add_host_device(job, event->job_device.host_device);
	case EVENT_OPERATOR:
		return name_operator(job, event);
	case EVENT_PROPERTY:
		return set_property(&job->properties, event);
	case EVENT_NOTE:
		return VEC_PUSH(job->notes, event->note.text);
	case EVENT_THROTTLE:
		return VEC_PUSH(
			job->throttles,
			(struct throttle){ before(event->time_ns, event->throttle.window_ns),
					   event->time_ns, event->throttle.throttled_ns,
					   event->throttle.name });
	case EVENT_STEP:
		return add_kept_step(job, event);
	case EVENT_IDLE_ODDS:
		return VEC_PUSH(job->idle_odds, *event);
	case EVENT_PYTHON_RUNTIME:
		job->python_runtime = event->python_runtime.address;
		job->python_runtime_size = event->python_runtime.size;
		return 0;
	default:
		return 0;
	}
}

static int take_thread_event(struct trace *trace, struct job *job, const struct event *event,
			     const void *data)
{
	struct thread *thread = event->kind == EVENT_TASK_NEW ? new_thread(trace, event->tid)
							      : thread_of(trace, event);

	if (!thread)
		return -ENOMEM;
	switch (event->kind) {
	case EVENT_SEND:
		return job ? add_submission(job, thread, event) : 0;
	case EVENT_CALL:
		return job ? add_call(job, thread, event) : 0;
	case EVENT_MARK:
		return job ? add_mark(job, thread, event) : 0;
	case EVENT_OFF_CPU:
		return add_absence(trace, thread, event);
	case EVENT_RING_FULL:
		return add_streak(thread, SPAN_RING_FULL, event);
	case EVENT_YIELDS:
		return add_streak(thread, SPAN_YIELDS, event);
	case EVENT_IOCTL:
	case EVENT_SYSCALL:
		return add_syscall(thread, event, data);
	case EVENT_INTERRUPT:
		return add_interrupt(thread, event);
	case EVENT_CPU_RUN:
		return VEC_PUSH(
			trace->cpu_runs,
			(struct cpu_run){ before(event->time_ns, event->cpu_run.duration_ns),
					  event->time_ns, thread->index, event->cpu });
	case EVENT_SAMPLE:
		return VEC_PUSH(thread->samples,
				(struct sample){ .time_ns = event->time_ns,
						 .function = event->sample.name,
						 .kernel_stack = event->sample.kernel_stack,
						 .cpu = event->cpu });
	case EVENT_PYTHON:
		add_python(job, thread, event);
		return 0;
	case EVENT_THREAD:
		thread->pid = event->pid;
		thread->name = event->thread.name;
		thread->process_name = event->thread.process_name;
		thread->watched |= event->thread.watched;
		return 0;
	case EVENT_TASK_NEW:
		thread->pid = event->pid;
		thread->born_ns = event->time_ns;
		thread->watched = true;
		return 0;
	case EVENT_TASK_EXIT:
		thread->exit_ns = event->time_ns;
		return 0;
	default:
		return 0;
	}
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
	case EVENT_JOB:
		return add_job(trace, event);
	case EVENT_LOST:
		return add_loss(trace, event);
	case EVENT_DEVICE:
		return add_device_event(trace, event, data);
	default:
		break;
	}
	if (job)
		return take_job_event(job, event);
	if (event->kind == EVENT_NOTE)
		return VEC_PUSH(trace->notes, event->note.text);
	return event->kind == EVENT_PROPERTY && !event->pid
		       ? set_property(&trace->properties, event)
		       : 0;
}

struct event_sink trace_sink(struct trace *trace)
{
	return (struct event_sink){ take_event, trace };
}
