/*
 * The deep probes, which are loaded only when asked for. An executor that was built for one call
 * dies with it, so its arguments are copied here; the recorder reads a cache entry by itself.
 */
#pragma once

#include "bpf/python.bpf.h"
#include "hal/abi/executors.h"

/* With the kernel's 32 tail calls, this is enough for some 250 arguments. */
#define STEPS_A_PROGRAM 8
#define LONGEST_LIST 256

struct argument_walk {
	__u64 owner;
	__u64 launchers, lists, items, members; /* the next of each */
	__u64 launchers_left, items_left, members_left;
	__u32 list, tid;
};

SINGLE_VALUE_MAP(argument_walks, BPF_MAP_TYPE_PERCPU_ARRAY, struct argument_walk);
PYTHON_MAP(to_deep_walk, BPF_MAP_TYPE_PROG_ARRAY, 1, __u32);

struct executor_record {
	struct event event;
	char name[EVENT_NAME_SIZE];
};

struct argument_record {
	struct event event;
	__u8 data[EVENT_ARGUMENT_SIZE];
};

INLINE bool begin_executor(struct executor_record *record, enum executor_moment moment, __u64 name)
{
	if (!watched(current_tid()))
		return false;
	event_begin(&record->event, EVENT_EXECUTOR, clock_ns());
	record->event.executor.moment = moment;
	record->event.data_size = sizeof(record->name);
	__builtin_memset(record->name, 0, sizeof(record->name));
	read_text(record->name, sizeof(record->name), name);
	return true;
}

INLINE void begin_argument(struct argument_record *record, __u32 list, __u32 kind, __u64 value)
{
	event_begin(&record->event, EVENT_ARGUMENT, clock_ns());
	record->event.data_size = sizeof(record->data);
	record->event.argument.list = list;
	record->event.argument.kind = kind;
	record->event.argument.value = value;
	__builtin_memset(record->data, 0, sizeof(record->data));
}

/* A short array may end just before a page that is not mapped. */
INLINE long read_array(struct argument_record *record, __u64 address, __u64 bytes)
{
	volatile __u64 bounded = bytes < sizeof(record->data) ? bytes : sizeof(record->data);

	bytes = bounded;
	return bytes && bytes <= sizeof(record->data) ? read_memory(record->data, bytes, address)
						      : 0;
}

INLINE long read_tensor(struct argument_record *record, __u64 tensor)
{
	__u64 inner = read_word(tensor + TENSOR_INNER);
	struct event *event = &record->event;
	/* A generated operator gets the framework's own tensor, whose storage is flat. */
	__u64 shape = event->argument.owner ? tensor + TENSOR_VIEW : inner + INNER_STORAGE;

	read_memory(&event->argument.rank, sizeof(__u32), shape);
	read_memory(record->data, sizeof(record->data), shape + sizeof(__u64));
	read_memory(&event->argument.format, sizeof(__u32), inner + INNER_STORAGE_FORMAT);
	return read_memory(&event->argument.type, sizeof(__u32), inner + INNER_TYPE);
}

INLINE long read_attribute(struct argument_record *record, __u32 kind, __u64 value)
{
	__u64 count;

	if (kind == ARGUMENT_TEXT)
		return read_text((char *)record->data, sizeof(record->data), value);
	if (kind == ARGUMENT_SCALAR) {
		read_memory(&record->event.argument.type, sizeof(__u32), value + SCALAR_TYPE);
		return read_memory(record->data, sizeof(__u64), value + SCALAR_VALUE);
	}
	if (kind < ARGUMENT_INT_LIST || kind > ARGUMENT_BOOL_LIST)
		return 0;
	count = read_word(value + ARRAY_COUNT);
	record->event.argument.rank = count;
	return read_array(record, read_word(value + ARRAY_DATA), count * list_item_size(kind));
}

INLINE void emit_argument(void *ctx, __u64 owner, __u32 list, __u32 kind, __u64 value)
{
	struct argument_record record;

	begin_argument(&record, list, kind, value);
	record.event.argument.owner = owner;
	if (value && (kind == ARGUMENT_TENSOR ? read_tensor(&record, value)
					      : read_attribute(&record, kind, value)) < 0)
		record.event.argument.kind = ARGUMENT_UNREAD;
	emit(ctx, &record.event, sizeof(record));
}

/* Another class of launcher has no lists at that place, so a count may be anything. */
INLINE __u64 list_length(__u64 count)
{
	return count <= LONGEST_LIST ? count : 0;
}

INLINE void open_launcher(void *ctx, struct argument_walk *walk)
{
	__u64 launcher = read_word(walk->launchers);
	struct event event;

	walk->launchers += sizeof(__u64);
	walk->launchers_left--;
	walk->lists = read_word(launcher + LAUNCHER_ARGUMENTS);
	event_begin(&event, EVENT_EXECUTOR, clock_ns());
	event.executor.moment = EXECUTOR_LAUNCHER;
	event.executor.address = read_word(launcher);
	event.executor.words[0] = read_word(launcher + LAUNCHER_NAME);
	event.executor.number = read_word(launcher + LAUNCHER_TYPE);
	emit(ctx, &event, sizeof(event));
}

/* Returns false once nothing is left. */
INLINE bool walk_step(void *ctx, struct argument_walk *walk)
{
	__u64 value;
	__u32 kind;

	if (walk->members_left) {
		kind = ARGUMENT_TENSOR;
		value = read_word(walk->members);
		walk->members += sizeof(__u64);
		walk->members_left--;
	} else if (walk->items_left) {
		kind = read_word(walk->items);
		value = read_word(walk->items + sizeof(__u64));
		walk->items += ARGUMENT_SIZE;
		walk->items_left--;
	} else {
		if (walk->owner || (walk->list == LIST_ATTRIBUTES && !walk->launchers_left))
			return false;
		walk->list = walk->list == LIST_ATTRIBUTES ? LIST_INPUTS : walk->list + 1;
		if (walk->list == LIST_INPUTS)
			open_launcher(ctx, walk);
		walk->items = read_word(walk->lists);
		walk->items_left = list_length(read_word(walk->lists + sizeof(__u64)));
		walk->lists += ARGUMENT_SIZE;
		return true;
	}
	if (kind == ARGUMENT_TENSOR_LIST) {
		walk->members = read_word(value + ARRAY_DATA);
		walk->members_left = list_length(read_word(value + ARRAY_COUNT));
	} else {
		emit_argument(ctx, walk->owner, walk->list, kind, value);
	}
	return true;
}

SEC("uprobe")
int deep_walk(struct registers *ctx)
{
	struct argument_walk *walk = single_value(&argument_walks);
	struct event event;
	bool goes_on = true;

	if (!walk)
		return 0;
#pragma unroll
	for (int i = 0; i < STEPS_A_PROGRAM; i++)
		goes_on = goes_on && walk_step(ctx, walk);
	/* Newer kernels may preempt a program: two walks that met here are both spoilt. */
	if (walk->tid != current_tid()) {
		walk->tid = 0;
		return 0;
	}
	if (goes_on) {
		bpf_tail_call(ctx, &to_deep_walk, 0);
	} else if (!walk->owner) {
		event_begin(&event, EVENT_EXECUTOR, clock_ns());
		event.executor.moment = EXECUTOR_WALKED;
		emit(ctx, &event, sizeof(event));
	}
	return 0;
}

INLINE void begin_walk(void *ctx, const struct argument_walk *start)
{
	struct argument_walk *walk = single_value(&argument_walks);

	if (!walk)
		return;
	*walk = *start;
	walk->tid = current_tid();
	bpf_tail_call(ctx, &to_deep_walk, 0);
}

SEC("uprobe")
int deep_executor(struct registers *ctx)
{
	struct argument_walk walk = { .list = LIST_ATTRIBUTES };
	__u64 executor = ARGUMENT(ctx, 1);
	struct executor_record record;

	if (!begin_executor(&record, EXECUTOR_UNKNOWN, ARGUMENT(ctx, 0)))
		return 0;
	if (read_word(executor) == WRAPPER_MAGIC) {
		__u64 entry = read_word(executor + WRAPPER_ENTRY);

		record.event.executor.moment = EXECUTOR_CACHED;
		record.event.executor.address = entry;
		read_memory(record.event.executor.words, sizeof(record.event.executor.words),
			    entry + ENTRY_HASH);
	} else if (read_word(executor + EXECUTOR_MAGIC_AT) == EXECUTOR_MAGIC) {
		walk.launchers_left = read_word(executor + EXECUTOR_LAUNCHER_COUNT);
		walk.launchers = read_word(executor + EXECUTOR_LAUNCHERS)
					 ?: executor + EXECUTOR_INLINE_LAUNCHERS;
		record.event.executor.moment = EXECUTOR_BUILT;
		record.event.executor.number = walk.launchers_left;
	}
	emit(ctx, &record.event, sizeof(record));
	if (walk.launchers_left && walk.launchers_left <= MAX_LAUNCHERS)
		begin_walk(ctx, &walk);
	return 0;
}

#define EXECUTOR_PROGRAM(program, moment, name, object)                                            \
	SEC("uprobe")                                                                              \
	int program(struct registers *ctx)                                                         \
	{                                                                                          \
		struct executor_record record;                                                     \
                                                                                                   \
		if (!begin_executor(&record, moment, name))                                        \
			return 0;                                                                  \
		record.event.executor.address = object;                                            \
		emit(ctx, &record.event, sizeof(record));                                          \
		if ((moment) == EXECUTOR_ENQUEUED)                                                 \
			observe(ctx, WALKER_CALL, PYTHON_AT_LAUNCH, &to_walk_call,                 \
				record.event.time_ns, record.event.time_ns);                       \
		return 0;                                                                          \
	}

EXECUTOR_PROGRAM(deep_type, EXECUTOR_TYPED, ARGUMENT(ctx, 1), 0)
EXECUTOR_PROGRAM(deep_generated, EXECUTOR_GENERATED, 0, ARGUMENT(ctx, 0))
EXECUTOR_PROGRAM(deep_described, EXECUTOR_DESCRIBED, 0, RESULT(ctx))
/* In both of its forms, a C++ string begins with a pointer to its text. */
EXECUTOR_PROGRAM(deep_enqueue, EXECUTOR_ENQUEUED, read_word(ARGUMENT(ctx, 0)), 0)
EXECUTOR_PROGRAM(deep_command, EXECUTOR_ENQUEUED, read_word(ARGUMENT(ctx, 1)), 0)

/* For a framework whose Python thread launches by itself. */
SEC("uprobe")
int deep_caller(struct registers *ctx)
{
	__u64 now = clock_ns();

	observe(ctx, WALKER_CALL, PYTHON_AT_LAUNCH, &to_walk_call, now, now);
	return 0;
}

#define TENSOR_PROGRAMS(one, several, side)                                                        \
	SEC("uprobe")                                                                              \
	int one(struct registers *ctx)                                                             \
	{                                                                                          \
		if (watched(current_tid()))                                                        \
			emit_argument(ctx, ARGUMENT(ctx, 0), side, ARGUMENT_TENSOR,                \
				      ARGUMENT(ctx, 1));                                           \
		return 0;                                                                          \
	}                                                                                          \
	SEC("uprobe")                                                                              \
	int several(struct registers *ctx)                                                         \
	{                                                                                          \
		struct argument_walk walk = { .owner = ARGUMENT(ctx, 0), .list = (side) };         \
                                                                                                   \
		walk.members = read_word(ARGUMENT(ctx, 1) + ARRAY_DATA);                           \
		walk.members_left = list_length(read_word(ARGUMENT(ctx, 1) + ARRAY_COUNT));        \
		if (watched(current_tid()) && walk.owner)                                          \
			begin_walk(ctx, &walk);                                                    \
		return 0;                                                                          \
	}

TENSOR_PROGRAMS(deep_input, deep_inputs, LIST_INPUTS)
TENSOR_PROGRAMS(deep_output, deep_outputs, LIST_OUTPUTS)

/* aclCreateTensorDesc(type, rank, dims, format) */
SEC("uprobe")
int deep_describe(struct registers *ctx)
{
	__u32 rank = ARGUMENT(ctx, 1);
	struct argument_record record;

	if (!watched(current_tid()))
		return 0;
	begin_argument(&record, ARGUMENT_LISTS, ARGUMENT_TENSOR, 1);
	record.event.argument.type = ARGUMENT(ctx, 0);
	record.event.argument.rank = rank;
	record.event.argument.format = ARGUMENT(ctx, 3);
	if (read_array(&record, ARGUMENT(ctx, 2), rank * sizeof(__u64)) < 0)
		record.event.argument.kind = ARGUMENT_UNREAD;
	emit(ctx, &record.event, sizeof(record));
	return 0;
}

INLINE void emit_descriptions(void *ctx, enum argument_list list, __u32 count, __u64 array)
{
	struct argument_record record;

	begin_argument(&record, list, ARGUMENT_DESCRIPTION, array);
	record.event.argument.rank = count;
	read_array(&record, array, count * sizeof(__u64));
	emit(ctx, &record.event, sizeof(record));
}

SEC("uprobe")
int deep_single(struct registers *ctx)
{
	struct executor_record record;

	if (!begin_executor(&record, EXECUTOR_SINGLE, ARGUMENT(ctx, 0)))
		return 0;
	emit(ctx, &record.event, sizeof(record));
	emit_descriptions(ctx, LIST_INPUTS, ARGUMENT(ctx, 1), ARGUMENT(ctx, 2));
	emit_descriptions(ctx, LIST_OUTPUTS, ARGUMENT(ctx, 4), ARGUMENT(ctx, 5));
	return 0;
}
