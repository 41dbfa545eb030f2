/* When a thread enters and leaves an operator's launch, and which operator that is. */
#pragma once

#include "bpf/stack_copy.bpf.h"

/* Above these bits, aarch64 may keep a signature of a return address. */
#define USER_ADDRESS_MASK ((1ULL << 48) - 1)

INLINE bool begin_operator_call(struct registers *ctx, struct event *event,
				enum operator_moment moment)
{
	struct thread_state *thread = watched(current_tid());

	if (!thread)
		return false;
	event_begin(event, EVENT_OPERATOR_CALL, clock_ns());
	event->operator_call.moment = moment;
	if (moment == OPERATOR_SINGLE) {
		thread->type_address = ARGUMENT(ctx, 0);
		thread->type_ns = event->time_ns;
	}
	return true;
}

#define NAMED_OPERATOR(program, moment)                                                            \
	SEC("uprobe")                                                                              \
	int program(struct registers *ctx)                                                         \
	{                                                                                          \
		struct {                                                                           \
			struct event event;                                                        \
			char name[EVENT_NAME_SIZE];                                                \
		} record = {};                                                                     \
                                                                                                   \
		if (begin_operator_call(ctx, &record.event, moment))                               \
			emit_with_text(ctx, &record.event, record.name, sizeof(record.name),       \
				       ctx->sp, ARGUMENT(ctx, 0));                                 \
		return 0;                                                                          \
	}

NAMED_OPERATOR(operator_name, OPERATOR_NAMED)
NAMED_OPERATOR(operator_single, OPERATOR_SINGLE)

/* Its name is that of the function which called this one. */
SEC("uprobe")
int operator_generated(struct registers *ctx)
{
	struct event event;

	if (!begin_operator_call(ctx, &event, OPERATOR_GENERATED))
		return 0;
#if defined(__TARGET_ARCH_x86)
	if (copies_stacks() && emit_with_stack(ctx, &event, ctx->sp, ctx->sp, sizeof(__u64)))
		return 0;
	read_memory(&event.operator_call.caller, sizeof(__u64), ctx->sp);
#else
	event.operator_call.caller = ctx->x[30] & USER_ADDRESS_MASK;
#endif
	emit(ctx, &event, sizeof(event));
	return 0;
}

#define OPERATOR_EXIT(program, moment)                                                             \
	SEC("uprobe")                                                                              \
	int program(struct registers *ctx)                                                         \
	{                                                                                          \
		struct event event;                                                                \
                                                                                                   \
		if (begin_operator_call(ctx, &event, moment))                                      \
			emit(ctx, &event, sizeof(event));                                          \
		return 0;                                                                          \
	}

OPERATOR_EXIT(operator_exit, OPERATOR_RETURNED)
OPERATOR_EXIT(executor_exit, OPERATOR_EXECUTED)
