/* What the frameworks tell of their steps, ranges, datasets and tensors. */
#pragma once

#include "bpf/calls.bpf.h"
#include "hal/abi/frameworks.h"

/* In both of its forms, a C++ string begins with a pointer to its text. */
#define RECORD_FUNCTION(program, type)                                                             \
	SEC("uprobe")                                                                              \
	int program(struct registers *ctx)                                                         \
	{                                                                                          \
		__u64 text = read_word(ARGUMENT(ctx, FIRST_BESIDE_OBJECT));                        \
                                                                                                   \
		return text ? emit_mark(ctx, type, text, 0) : 0;                                   \
	}

RECORD_FUNCTION(record_function, MARK_FRAMEWORK)
RECORD_FUNCTION(function_start, MARK_FUNCTION_START)
PROGRAM(function_end, MARK, MARK_FUNCTION_END, ARG64(0), NO_ARG)
PROGRAM(cue_backward, MARK, MARK_CUE, CUE_BACKWARD, NO_ARG)
PROGRAM(cue_batch, MARK, MARK_CUE, CUE_BATCH, NO_ARG)
PROGRAM(cue_graph, MARK, MARK_CUE, (ARG64(1) & ~(CUE_KINDS - 1ULL)) | CUE_GRAPH, NO_ARG)

SEC("uprobe")
int dataset_row(struct registers *ctx)
{
	struct event event;

	if (!watched(current_tid()))
		return 0;
	event_begin(&event, EVENT_DATASET, clock_ns());
	event.executor.address = ARGUMENT(ctx, FIRST_BESIDE_OBJECT);
	emit(ctx, &event, sizeof(event));
	return 0;
}

INLINE int emit_handover(void *ctx, enum executor_moment moment, __u64 task)
{
	struct event event;

	if (!watched(current_tid()))
		return 0;
	event_begin(&event, EVENT_EXECUTOR, clock_ns());
	event.executor.moment = moment;
	event.executor.address = task;
	emit(ctx, &event, sizeof(event));
	if (moment == EXECUTOR_PUSHED)
		observe(ctx, WALKER_CALL, PYTHON_AT_LAUNCH, &to_walk_call, event.time_ns,
			event.time_ns);
	return 0;
}

#define ON_HANDOVER(moment, task, unused) emit_handover(ctx, moment, task)

PROGRAM(deep_push, HANDOVER, EXECUTOR_PUSHED, read_word(ARG64(1)), NO_ARG)
PROGRAM(deep_take, HANDOVER, EXECUTOR_TAKEN, ARG64(0), NO_ARG)
PROGRAM(deep_done, HANDOVER, EXECUTOR_TAKEN, NO_ARG, NO_ARG)

struct allocation_record {
	struct event event;
	struct pool_totals totals;
};

INLINE bool begin_allocation(struct allocation_record *record, enum allocation_moment moment)
{
	event_begin(&record->event, EVENT_ALLOCATION, clock_ns());
	record->event.data_size = sizeof(record->totals);
	record->event.allocation.moment = moment;
	record->totals = (struct pool_totals){ BYTES_UNKNOWN, BYTES_UNKNOWN, BYTES_UNKNOWN, 0 };
	return watched(current_tid());
}

INLINE int emit_allocation(void *ctx, struct allocation_record *record)
{
	__u64 now = record->event.time_ns;

	emit(ctx, &record->event, sizeof(*record));
	if (record->event.allocation.bytes > 0)
		observe(ctx, WALKER_CALL, PYTHON_AT_LAUNCH, &to_walk_call, now, now);
	return 0;
}

SEC("uprobe")
int deep_report(struct registers *ctx)
{
	struct allocation_record record;
	struct torch_memory_usage usage;

	if (!begin_allocation(&record, ALLOCATION_REPORTED) ||
	    read_memory(&usage, sizeof(usage), ARGUMENT(ctx, 0)) < 0)
		return 0;
	record.event.allocation.address = usage.address;
	record.event.allocation.bytes = usage.bytes;
	record.event.allocation.is_workspace = usage.component;
	record.totals =
		(struct pool_totals){ usage.allocated, usage.reserved, usage.active, usage.stream };
	return emit_allocation(ctx, &record);
}

INLINE int emit_pool_call(void *ctx, enum allocation_moment moment, __u64 allocator, __u64 buffer)
{
	struct allocation_record record;
	__s64 bytes = (__s64)read_word(buffer + MEM_BUF_SIZE);

	if (!begin_allocation(&record, moment))
		return 0;
	record.event.allocation.address = read_word(buffer + MEM_BUF_ADDRESS);
	record.event.allocation.bytes = moment == ALLOCATION_RETURNED ? -bytes : bytes;
	record.event.allocation.pool = read_word(allocator + MEM_BUF_ALLOCATOR_TOTALS);
	record.totals.allocated = read_word(record.event.allocation.pool);
	return emit_allocation(ctx, &record);
}

#define ON_POOL(moment, allocator, buffer) emit_pool_call(ctx, moment, allocator, buffer)

PROGRAM(deep_ask, POOL, ALLOCATION_ASKED, ARG64(0), NO_ARG)
PROGRAM(deep_give, POOL, ALLOCATION_GIVEN, NO_ARG, RESULT(ctx))
PROGRAM(deep_return, POOL, ALLOCATION_RETURNED, ARG64(0), ARG64(1))
