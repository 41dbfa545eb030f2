/* Fills a job's own arrays: what it sent, called and marked, and its queues. */
#include "analysis/trace/build.h"
#include "analysis/trace/coverage.h"

#define KEY_NO_ADDRESS (1ULL << 63)
#define KEY_CALL (1ULL << 62)

/* A long recording may store one name under two ids. */
int set_property(const struct trace *trace, property_list *properties, const struct event *event)
{
	VEC_FOR(property, *properties) {
		if (strcmp(trace_text(trace, property->name),
			   trace_text(trace, event->property.name)) == 0) {
			property->text = event->property.text;
			return 0;
		}
	}
	return VEC_PUSH(*properties,
			(struct property){ event->property.name, event->property.text });
}

/* These return an index or an error. What is new in a refill shows that the file has changed. */
static int64_t add_op(struct job *job, uint64_t key, struct op op)
{
	if (job->trace->refilled.end_ns)
		return -ESTALE;
	op.key = key;
	op.core = CORE_UNKNOWN;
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
	if (job->trace->refilled.end_ns)
		return -ESTALE;
	if (job->queues.count > UINT16_MAX ||
	    VEC_PUSH(job->queues,
		     (struct queue){ .id = id, .device = DEVICE_UNKNOWN, .stream = -1 }) ||
	    map_set(&job->queue_by_key, key, job->queues.count - 1))
		return -ENOMEM;
	return (int64_t)job->queues.count - 1;
}

static void note_activity(struct job *job, uint64_t start_ns, uint64_t end_ns)
{
	job->activity.start_ns = MIN(job->activity.start_ns ?: start_ns, start_ns);
	job->activity.end_ns = MAX(job->activity.end_ns, end_ns);
}

static void count_send(struct job *job, struct thread *thread, struct queue *queue,
		       const struct event *event, const struct task *task)
{
	struct interval instant = { before(event->time_ns, 1), event->time_ns };

	/* In kio mode the ioctls show every send, with no probe. */
	if (!job->sent++ && coverage_gap_in(job, SOURCE_SENDS, instant))
		coverage_change(job, SOURCE_SENDS, COVERAGE_OBSERVED, 0);
	job->first_send_ns = job->first_send_ns ?: event->time_ns;
	job->last_send_ns = event->time_ns;
	job->chip = event->send.chip;
	note_activity(job, instant.start_ns, instant.end_ns);
	queue->fed = true;
	queue->device = event->send.device;
	queue->stream = task->stream;
	queue->entries += event->send.entries;
	queue->kernels += task->class == TASK_KERNEL;
	thread->submits++;
}

static void describe_op(struct op *op, const struct event *event, const struct task *task)
{
	uint16_t blocks = task_blocks(event->send.chip, event->send.header);

	if (!op->was_sent)
		op->core = task_core(event->send.chip, task, event->send.subtype);
	op->blocks = !op->was_sent || op->blocks == blocks ? blocks : 0;
	op->was_sent = true;
}

int add_submission(struct job *job, struct thread *thread, const struct event *event)
{
	struct task task = task_decode(event->send.chip, event->send.header, event->send.subtype,
				       event->send.address);
	int64_t op = op_of_task(job, &task, event);
	int64_t queue = queue_for(job, event->send.device, event->send.queue);

	if (op < 0 || queue < 0)
		return (int)MIN(op, queue);
	if (!job->trace->refilled.end_ns) {
		count_send(job, thread, &job->queues.items[queue], event, &task);
		describe_op(&job->ops.items[op], event, &task);
	}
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

static void count_sample(struct job *job, struct queue *queue, const struct event *event)
{
	uint64_t still_ns = before(job->last_sample_ns, MAX(job->moved_ns, job->first_sample_ns));

	if (!job->first_sample_ns)
		job->first_sample_ns = event->time_ns;
	job->last_sample_ns = event->time_ns;
	if (event->queue.flags & QUEUE_FREED)
		return;
	if (!queue->is_sampled) {
		/* The tasks of a graph are put there when it is loaded. */
		job->had_sent |=
			event->queue.tail > queue->entries && !(event->queue.flags & QUEUE_PARKED);
	} else if (queue->head != event->queue.head || queue->tail != event->queue.tail) {
		if (queue->head != queue->tail && !(event->queue.flags & QUEUE_PARKED))
			job->longest_task_ns = MAX(job->longest_task_ns, still_ns);
		job->moved_ns = event->time_ns;
		note_activity(job, job->sent ? event->time_ns : before(event->time_ns, NS_PER_MS),
			      event->time_ns);
	}
	queue->is_sampled = true;
	queue->head = event->queue.head;
	queue->tail = event->queue.tail;
}

static int add_queue_sample(struct job *job, const struct event *event)
{
	int64_t queue = queue_for(job, event->queue.device, event->queue.queue);

	if (queue < 0)
		return (int)queue;
	if (event->queue.head >= event->queue.depth || event->queue.tail >= event->queue.depth)
		return 0;
	if (!job->trace->refilled.end_ns)
		count_sample(job, &job->queues.items[queue], event);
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
	return (int)MIN(op, 0);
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

int add_mark(struct job *job, const struct thread *thread, const struct event *event)
{
	struct mark mark = { event->time_ns, event->mark.text,	 event->mark.range,
			     thread->index,  event->mark.domain, .type = event->mark.type };

	if (mark.type == MARK_RANGE_END && event->mark.duration_ns) {
		mark.start_ns = before(event->time_ns, event->mark.duration_ns);
	} else if (mark.type == MARK_RANGE_END) {
		/* Version 1 left the pairing to its reader. */
		const struct mark *start = range_start(job, 0, mark.range);

		mark.text = start ? start->text : 0;
		mark.start_ns = start ? start->time_ns : 0;
	}
	return VEC_PUSH(job->marks, mark);
}

/* Its exit may have passed unseen, so this end is another call's or the recording's. */
static bool outlasts_its_probe(const struct job *job, uint32_t id, const struct span *call)
{
	const coverage_gap_list *gaps = &job->coverage_gaps[__builtin_ctz(source_of_call(id))];
	size_t next = VEC_COUNT_UNTIL(*gaps, start_ns, call->start_ns);

	return next < gaps->count && gaps->items[next].start_ns < call->end_ns;
}

int add_call(struct job *job, struct thread *thread, const struct event *event)
{
	struct span call = span_of(thread, event->time_ns, event->call.duration_ns);

	if (event->call.id == CALL_RANGE) {
		struct mark *start = range_start(job, thread->index, 0);

		if (start)
			start->range = event->call.result;
		return 0;
	}
	if (outlasts_its_probe(job, event->call.id, &call))
		return 0;
	call.code = event->call.id;
	call.result = (int32_t)event->call.result;
	call.open = event->call.flags & CALL_OPEN;
	memcpy(call.arguments, event->call.arguments, sizeof(call.arguments));
	if (call_is_collective(call.code)) {
		call.element_type = call.arguments[0] >> COLLECTIVE_TYPE_SHIFT;
		call.arguments[0] &= COLLECTIVE_COUNT_MASK;
	}
	if (!call.open)
		note_activity(job, call.start_ns, call.end_ns);
	job->call_ids |= call.code < 64 ? 1ULL << call.code : 0;
	thread->calls = true;
	thread->syncs |= call_is_sync(call.code);
	return (call_is_collective(call.code) ? claim_collective(job, &call) : 0)
		       ?: VEC_PUSH(job->calls, call);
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

static int add_followed_step(struct job *job, const struct event *event)
{
	const struct followed_step *last = VEC_LAST(job->followed_steps);
	struct followed_step step = {
		event->followed_step.start_ns,
		event->followed_step.end_ns,
		{ event->followed_step.submissions, event->followed_step.launches,
		  event->followed_step.copies },
		event->followed_step.source,
	};

	/* One of `watch`'s captures may begin amid a step. */
	if (step.end_ns <= step.start_ns || step.end_ns > event->time_ns ||
	    step.start_ns < (last ? last->end_ns : job->attached_ns))
		return 0;
	return VEC_PUSH(job->followed_steps, step);
}

int take_job_event(struct job *job, const struct event *event)
{
	switch (event->kind) {
	case EVENT_QUEUE:
		return add_queue_sample(job, event);
	case EVENT_JOB_DEVICE:
		return add_host_device(job, event->job_device.host_device);
	case EVENT_OPERATOR:
		return name_operator(job, event);
	case EVENT_PROPERTY:
		return set_property(job->trace, &job->properties, event)
			       ?: coverage_take_property(job, event);
	case EVENT_COVERAGE:
		return coverage_change(job, event->coverage.sources, event->coverage.reason,
				       MIN(event->coverage.since_ns, MAX_TIME_NS));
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
	case EVENT_FOLLOWED_STEP:
		return add_followed_step(job, event);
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
