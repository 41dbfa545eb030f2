/* Submissions. */
#pragma once

#include "bpf/stack_copy.bpf.h"

#define NO_COMMAND_SLOT 15

INLINE void end_retries(void *ctx, struct thread_state *thread, __u64 now)
{
	if (thread->last_try_ns)
		emit_streak(ctx, EVENT_RING_FULL, thread->first_try_ns, thread->last_try_ns, now);
	thread->last_try_ns = 0;
}

INLINE void begin_send(void *ctx, struct thread_state *thread, __u64 now)
{
	end_retries(ctx, thread, now);
	end_yields(ctx, thread, now);
	thread->first_try_ns = now;
	/* An exception may have left a sync without passing a `ret`. */
	thread->polling = thread->only_naps = 0;
}

/* Completes and emits a send whose queue is filled in, unless it repeats the last one. */
INLINE void emit_send(void *ctx, struct thread_state *thread, struct event *event, __u64 task_at)
{
	__u32 queue = (__u32)event->send.device << 16 | event->send.queue;
	struct task_bytes task;

	if (read_memory(&task, sizeof(task), task_at)) {
		/* Still a submission, of an unknown kind; it cannot be told from a retry. */
		__builtin_memset(&task, 0, sizeof(task));
		task.header = TASK_HEADER_UNREAD;
	} else if (thread->first_try_ns && task.header == thread->header &&
		   queue == thread->queue) {
		thread->last_try_ns = event->time_ns;
		return;
	}
	begin_send(ctx, thread, event->time_ns);
	thread->header = task.header;
	thread->queue = queue;
	send_take_task(event, &task);
	emit(ctx, event, sizeof(*event));
}

/* The recorder fills it in, and tells it from a retry. */
INLINE void emit_unread_send(void *ctx, struct thread_state *thread, struct event *event,
			     __u64 stack_pointer, __u64 info_at)
{
	begin_send(ctx, thread, event->time_ns);
	if (!emit_with_stack(ctx, event, stack_pointer, info_at,
			     send_extent(info_at - stack_pointer)))
		count_loss(event->time_ns, event->time_ns);
}

INLINE void emit_task_send(void *ctx, struct thread_state *thread, struct event *event,
			   __u64 stack_pointer, __u64 info_at)
{
	struct task_send_info info;

	if (copies_stacks()) {
		emit_unread_send(ctx, thread, event, stack_pointer, info_at);
		return;
	}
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
	emit_task_send(ctx, thread, &event, ctx->sp, ARGUMENT(ctx, 1));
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
	if (!copies_stacks())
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

	if (!thread)
		return 0;
	thread->has_send_probe = 1;
	event_begin(&event, EVENT_SEND, clock_ns());
	event.send.route = ROUTE_MESSAGE_SEND;
	event.send.device = ARGUMENT(ctx, 0);
	if (copies_stacks()) {
		emit_unread_send(ctx, thread, &event, ctx->sp, ARGUMENT(ctx, 1));
	} else if (!read_memory(&info, sizeof(info), ARGUMENT(ctx, 1)) &&
		   info.type == NORMAL_QUEUE) {
		event.send.queue = info.queue;
		event.send.entries = info.count;
		emit_send(ctx, thread, &event, thread->slot);
	}
	return 0;
}
