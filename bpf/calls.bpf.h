/*
 * Timed library calls. A uretprobe can crash a job, so exits are probes on `ret` instructions,
 * paired with their entries by the stack pointer. 4.19 has no attach cookies, hence a program
 * for each kind of entry.
 */
#pragma once

#include "bpf/python.bpf.h"
#include "bpf/sends.bpf.h"

#define WRAPPER_NS MILLISECONDS

INLINE bool is_sync(__u64 id)
{
	return id == CALL_STREAM_SYNC || id == CALL_EVENT_SYNC || id == CALL_DEVICE_SYNC;
}

INLINE void pop_call(struct thread_state *thread)
{
#pragma unroll
	for (int i = 0; i < OPEN_CALLS - 1; i++)
		thread->calls[i] = thread->calls[i + 1];
	thread->calls[OPEN_CALLS - 1].start_ns = 0;
}

INLINE void drop_disarmed_calls(struct thread_state *thread)
{
	__u64 calls = thread->calls[0].start_ns ? disarmed_calls(thread) : 0;

	if (!calls)
		return;
#pragma unroll
	for (int i = 0; i < OPEN_CALLS; i++) {
		if (thread->calls[0].start_ns && calls & call_bit(thread->calls[0].id)) {
			pop_call(thread);
			thread->polling = 0;
		}
	}
}

/* Whether the innermost open call's frame is gone, or is the one that runs now. */
INLINE bool has_ended(const struct thread_state *thread, __u64 stack_pointer, __u64 link)
{
	const struct open_call *call = &thread->calls[0];

	return call->start_ns && (call->stack_pointer < stack_pointer ||
				  (call->stack_pointer == stack_pointer && call->link == link));
}

INLINE void push_call(struct registers *ctx, struct thread_state *thread, enum call_id id,
		      __u64 first, __u64 second)
{
	__u64 now = clock_ns(), stack_pointer = ctx->sp, link = LINK(ctx);

	end_retries(ctx, thread, now);
	end_yields(ctx, thread, now);
	drop_disarmed_calls(thread);
	/* Calls from deeper frames never returned: an exception left them. */
#pragma unroll
	for (int i = 0; i < OPEN_CALLS; i++) {
		if (thread->calls[0].start_ns && thread->calls[0].stack_pointer < stack_pointer)
			pop_call(thread);
	}
	/* In the same frame it is that too, or one form of a call that jumped to another. */
	if (thread->calls[0].stack_pointer == stack_pointer && thread->calls[0].id == id)
		pop_call(thread);
#pragma unroll
	for (int i = OPEN_CALLS - 1; i > 0; i--)
		thread->calls[i] = thread->calls[i - 1];
	thread->calls[0] = (struct open_call){ now, stack_pointer, { first, second }, link, id };
	thread->polling = is_sync(id);
}

/* One that makes no event costs as much as the others. */
INLINE int count_short_call(void)
{
	__u64 *count = single_value(&short_calls);

	if (count)
		__sync_fetch_and_add(count, 1);
	return 0;
}

SEC("uprobe")
int call_exit(struct registers *ctx)
{
	struct thread_state *thread = watched(current_tid());
	struct probe_config *settings = single_value(&config);
	__u64 stack_pointer = ctx->sp, link = LINK(ctx);
	struct open_call call;
	struct event event;

	if (!thread || !settings)
		return 0;
	drop_disarmed_calls(thread);
	/* Another caller of a function that a probed one jumps to. */
	if (!has_ended(thread, stack_pointer, link))
		return count_short_call();
	/* Several calls end at one `ret` after tail jumps. The outermost is the one to report. */
	call = thread->calls[0];
#pragma unroll
	for (int i = 0; i < OPEN_CALLS; i++) {
		if (has_ended(thread, stack_pointer, link)) {
			call = thread->calls[0];
			pop_call(thread);
		}
	}
	/* Likewise where one form of a call is a thin wrapper around another. */
	if (call.id < CALL_USER && thread->calls[0].id == call.id &&
	    call.start_ns - thread->calls[0].start_ns < WRAPPER_NS)
		return 0;
	thread->polling = 0;
	thread->first_yield_ns = 0;
	event_begin(&event, EVENT_CALL, clock_ns());
	event.call.duration_ns = event.time_ns - call.start_ns;
	if (call.id >= CALL_USER && event.call.duration_ns < settings->user_threshold_ns)
		return count_short_call();
	event.call.id = call.id;
	event.call.arguments[0] = call.arguments[0];
	event.call.arguments[1] = call.arguments[1];
	event.call.result = RESULT(ctx);
	emit_since(ctx, &event, sizeof(event), call.start_ns);
	if (settings->with_stack)
		python_observe(ctx, PYTHON_AT_WAIT, event.time_ns);
	return 0;
}

#define TIMED_CALL(program, id, first, second)                                                     \
	SEC("uprobe")                                                                              \
	int program(struct registers *ctx)                                                         \
	{                                                                                          \
		struct thread_state *thread = watched(current_tid());                              \
                                                                                                   \
		if (thread)                                                                        \
			push_call(ctx, thread, id, first, second);                                 \
		return 0;                                                                          \
	}

TIMED_CALL(stream_sync, CALL_STREAM_SYNC, ARGUMENT(ctx, 0), 0)
TIMED_CALL(event_sync, CALL_EVENT_SYNC, 0, 0)
TIMED_CALL(device_sync, CALL_DEVICE_SYNC, 0, 0)
TIMED_CALL(copy, CALL_COPY, ARGUMENT(ctx, 3), (__u32)ARGUMENT(ctx, 4))
TIMED_CALL(allocate, CALL_ALLOC, ARGUMENT(ctx, 1), 0)
TIMED_CALL(release, CALL_FREE, ARGUMENT(ctx, 0), 0)
TIMED_CALL(compile, CALL_COMPILE, 0, 0)
TIMED_CALL(feed, CALL_FEED, 0, 0)
TIMED_CALL(all_reduce, CALL_ALL_REDUCE, ARGUMENT(ctx, 2), ARGUMENT(ctx, 5))
TIMED_CALL(reduce_scatter, CALL_REDUCE_SCATTER, ARGUMENT(ctx, 2), ARGUMENT(ctx, 5))
TIMED_CALL(all_gather, CALL_ALL_GATHER, ARGUMENT(ctx, 2), ARGUMENT(ctx, 4))
TIMED_CALL(broadcast, CALL_BROADCAST, ARGUMENT(ctx, 1), ARGUMENT(ctx, 4))
TIMED_CALL(peer_send, CALL_SEND, ARGUMENT(ctx, 1), ARGUMENT(ctx, 4))
TIMED_CALL(peer_receive, CALL_RECEIVE, ARGUMENT(ctx, 1), ARGUMENT(ctx, 4))
TIMED_CALL(all_to_all, CALL_ALL_TO_ALL, 0, 0)
TIMED_CALL(send_receive, CALL_SEND_RECEIVE, ARGUMENT(ctx, 1), ARGUMENT(ctx, 2))
TIMED_CALL(user_0, CALL_USER + 0, 0, 0)
TIMED_CALL(user_1, CALL_USER + 1, 0, 0)
TIMED_CALL(user_2, CALL_USER + 2, 0, 0)
TIMED_CALL(user_3, CALL_USER + 3, 0, 0)
TIMED_CALL(user_4, CALL_USER + 4, 0, 0)
TIMED_CALL(user_5, CALL_USER + 5, 0, 0)
TIMED_CALL(user_6, CALL_USER + 6, 0, 0)
TIMED_CALL(user_7, CALL_USER + 7, 0, 0)

/* For calls whose length does not matter: one probe hit, not two. */
INLINE int emit_instant(void *ctx, enum call_id id, __u64 argument)
{
	struct event event;

	if (!watched(current_tid()))
		return 0;
	event_begin(&event, EVENT_CALL, clock_ns());
	event.call.id = id;
	event.call.arguments[0] = argument;
	emit(ctx, &event, sizeof(event));
	return 0;
}

SEC("uprobe")
int replay(struct registers *ctx)
{
	return emit_instant(ctx, CALL_REPLAY, ARGUMENT(ctx, 0));
}

SEC("uprobe")
int step_probe(struct registers *ctx)
{
	return emit_instant(ctx, CALL_STEP_PROBE, 0);
}

/* `argument` is a mark's or a new range's text, or an ending range's id. */
INLINE int emit_mark(struct registers *ctx, enum mark_type type, __u64 argument)
{
	struct thread_state *thread = watched(current_tid());
	struct {
		struct event event;
		char text[EVENT_NAME_SIZE];
	} record = {};

	if (!thread)
		return 0;
	event_begin(&record.event, EVENT_MARK, clock_ns());
	record.event.mark.type = type;
	if (type == MARK_RANGE_END) {
		record.event.mark.range = argument;
		emit(ctx, &record.event, sizeof(record.event));
	} else {
		emit_with_text(ctx, &record.event, record.text, sizeof(record.text), ctx->sp,
			       argument);
	}
	if (type == MARK_RANGE_START)
		push_call(ctx, thread, CALL_RANGE, 0, 0);
	return 0;
}

#define MARK_CALL(program, type, position)                                                         \
	SEC("uprobe")                                                                              \
	int program(struct registers *ctx)                                                         \
	{                                                                                          \
		return emit_mark(ctx, type, ARGUMENT(ctx, position));                              \
	}

MARK_CALL(mark, MARK_POINT, 0)
MARK_CALL(range_start, MARK_RANGE_START, 0)
MARK_CALL(range_end, MARK_RANGE_END, 0)
MARK_CALL(domain_mark, MARK_POINT, 1)
MARK_CALL(domain_start, MARK_RANGE_START, 1)
MARK_CALL(domain_end, MARK_RANGE_END, 1)
