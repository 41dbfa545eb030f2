/* Submissions, and the names of their operators. */
#pragma once

#include "bpf/common.bpf.h"

#define NORMAL_QUEUE 0
#define NO_COMMAND_SLOT 15

struct task_send_info {
	__u32 type, ts, queue, timeout;
	__u64 tasks;
	__u32 count, position;
};

struct message_info {
	__u32 type, ts, queue, count;
};

struct task_bytes {
	__u64 header;
	__u8 subtype, unused[23];
	__u32 address[3];
};

INLINE void end_retries(void *ctx, struct thread_state *thread, __u64 now)
{
	if (thread->last_try_ns)
		emit_streak(ctx, EVENT_RING_FULL, thread->first_try_ns, thread->last_try_ns, now);
	thread->last_try_ns = 0;
}

/* Completes and emits a send whose queue is filled in, unless it repeats the last one. */
INLINE void emit_send(void *ctx, struct thread_state *thread, struct event *event, __u64 task_at)
{
	__u32 queue = (__u32)event->send.device << 16 | event->send.queue;
	struct task_bytes task;

	if (read_memory(&task, sizeof(task), task_at)) {
		/* Still a submission, of an unknown kind; it cannot be told from a retry. */
		__builtin_memset(&task, 0, sizeof(task));
	} else if (thread->first_try_ns && task.header == thread->header &&
		   queue == thread->queue) {
		thread->last_try_ns = event->time_ns;
		return;
	}
	end_retries(ctx, thread, event->time_ns);
	end_yields(ctx, thread, event->time_ns);
	thread->header = task.header;
	thread->queue = queue;
	thread->first_try_ns = event->time_ns;
	/* An exception may have left a sync without passing a `ret`. */
	thread->polling = 0;
	event->send.header = task.header;
	event->send.subtype = task.subtype;
	__builtin_memcpy(event->send.address, task.address, sizeof(task.address));
	emit(ctx, event, sizeof(*event));
}

INLINE void emit_task_send(void *ctx, struct thread_state *thread, struct event *event,
			   __u64 info_at)
{
	struct task_send_info info;

	if (read_memory(&info, sizeof(info), info_at)) {
		count_loss(event->time_ns, event->time_ns);
		return;
	}
	if (info.type != NORMAL_QUEUE)
		return;
	event->send.queue = info.queue;
	event->send.entries = info.count;
	emit_send(ctx, thread, event, info.tasks);
}

SEC("uprobe")
int task_send(struct registers *ctx)
{
	struct thread_state *thread = watched(current_tid());
	struct event event;

	if (!thread)
		return 0;
	thread->has_send_probe = 1;
	event_begin(&event, EVENT_SEND, clock_ns());
	event.send.device = ARGUMENT(ctx, 0);
	emit_task_send(ctx, thread, &event, ARGUMENT(ctx, 1));
	return 0;
}

/* 310P and 910A: halSqMsgSend does not say where its command is, so catch that at halSqMemGet. */
SEC("uprobe")
int slot_enter(struct registers *ctx)
{
	struct thread_state *thread = watched(current_tid());

	if (thread)
		thread->slot_output = ARGUMENT(ctx, 2);
	return 0;
}

SEC("uprobe")
int slot_exit(struct registers *ctx)
{
	struct thread_state *thread = watched(current_tid());
	__u32 result = RESULT(ctx);
	__u64 slot = 0;

	if (!thread || !thread->slot_output)
		return 0;
	if (result == NO_COMMAND_SLOT || thread->slot_refused) {
		thread->last_try_ns = clock_ns();
		if (!thread->slot_refused)
			thread->first_try_ns = thread->last_try_ns;
		thread->slot_refused = result == NO_COMMAND_SLOT;
	}
	read_memory(&slot, sizeof(slot), thread->slot_output + 8);
	thread->slot = slot;
	thread->slot_output = 0;
	return 0;
}

SEC("uprobe")
int message_send(struct registers *ctx)
{
	struct thread_state *thread = watched(current_tid());
	struct message_info info;
	struct event event;

	if (!thread || read_memory(&info, sizeof(info), ARGUMENT(ctx, 1)) ||
	    info.type != NORMAL_QUEUE)
		return 0;
	thread->has_send_probe = 1;
	event_begin(&event, EVENT_SEND, clock_ns());
	event.send.route = ROUTE_MESSAGE_SEND;
	event.send.device = ARGUMENT(ctx, 0);
	event.send.queue = info.queue;
	event.send.entries = info.count;
	emit_send(ctx, thread, &event, thread->slot);
	return 0;
}

SEC("uprobe")
int operator_name(struct registers *ctx)
{
	struct {
		struct event event;
		char name[EVENT_NAME_SIZE];
	} record = {};

	if (!watched(current_tid()))
		return 0;
	event_begin(&record.event, EVENT_OPERATOR_CALL, clock_ns());
	read_text(record.name, sizeof(record.name), ARGUMENT(ctx, 0));
	record.event.data_size = sizeof(record.name);
	emit(ctx, &record.event, sizeof(record));
	return 0;
}
