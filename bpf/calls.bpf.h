/*
 * Timed library calls. A uretprobe can crash a job, so exits are probes on `ret` instructions,
 * paired with their entries by the stack pointer. 4.19 has no attach cookies, hence a program
 * for each kind of entry.
 */
#pragma once

#include "bpf/python.bpf.h"
#include "bpf/sends.bpf.h"
#include "hal/abi/probe_points.h"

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
	const struct disarmed *off = disarmed_calls(thread);

	if (!off)
		return;
#pragma unroll
	for (int i = 0; i < OPEN_CALLS; i++) {
		if (is_disarmed(off, &thread->calls[0])) {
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
	thread->only_naps = 0;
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
	/* A record_function is known by the object that it returns. */
	if (call.id == CALL_RANGE && call.arguments[0])
		event.call.result = read_word(call.arguments[0]);
	emit_since(ctx, &event, sizeof(event), call.start_ns);
	if (settings->python_stacks)
		python_observe(ctx, PYTHON_AT_WAIT, call.start_ns, event.time_ns);
	return 0;
}

INLINE int enter_call(struct registers *ctx, enum call_id id, __u64 first, __u64 second)
{
	struct thread_state *thread = watched(current_tid());

	if (thread)
		push_call(ctx, thread, id, first, second);
	return 0;
}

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

/* `argument` is a text, an ending range's id, or a cue. */
INLINE int emit_mark(struct registers *ctx, enum mark_type type, __u64 argument, __u32 domain)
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
	record.event.mark.domain = domain;
	if (type == MARK_RANGE_END || type == MARK_FUNCTION_END || type == MARK_CUE) {
		record.event.mark.range = argument;
		emit(ctx, &record.event, sizeof(record.event));
	} else {
		emit_with_text(ctx, &record.event, record.text, sizeof(record.text), ctx->sp,
			       argument);
	}
	if (type == MARK_RANGE_START || type == MARK_DOMAIN)
		push_call(ctx, thread, CALL_RANGE, 0, 0);
	else if (type == MARK_FUNCTION_START)
		push_call(ctx, thread, CALL_RANGE, OBJECT_PLACE(ctx), 0);
	return 0;
}

/* What a row of PROBE_POINTS means here. */
#define ARG64(n) ARGUMENT(ctx, n)
#define ARG32(n) ((__u32)ARGUMENT(ctx, n))
#define ELEMENTS(count, type) COLLECTIVE_ELEMENTS(ARG64(count), (__u8)ARG32(type))
#define NO_ARG 0
#define ON_TIMED(id, first, second) enter_call(ctx, id, first, second)
#define ON_INSTANT(id, first, second) emit_instant(ctx, id, first)
#define ON_MARK(type, first, second) emit_mark(ctx, type, first, second)
#define ON_RANGE ON_MARK
#define PROGRAM(program, shape, id, first, second)                                                 \
	SEC("uprobe")                                                                              \
	int program(struct registers *ctx)                                                         \
	{                                                                                          \
		return ON_##shape(id, first, second);                                              \
	}
#define POINT_PROGRAM(program, group, shape, id, first, second, ...)                               \
	PROGRAM(program, shape, id, first, second)
#define USER_PROGRAM(n) PROGRAM(user_##n, TIMED, CALL_USER + (n), NO_ARG, NO_ARG)

PROBE_POINTS(POINT_PROGRAM)
PROGRAM(step_probe, INSTANT, CALL_STEP_PROBE, NO_ARG, NO_ARG)
USER_PROGRAM(0)
USER_PROGRAM(1)
USER_PROGRAM(2)
USER_PROGRAM(3)
USER_PROGRAM(4)
USER_PROGRAM(5)
USER_PROGRAM(6)
USER_PROGRAM(7)
