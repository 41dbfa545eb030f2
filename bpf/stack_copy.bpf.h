/*
 * Before Linux 5.5, no helper can read user memory on an aarch64 CPU with PAN and UAO, such as the
 * Kunpeng 920. But perf can append the top of a thread's stack to an event, and that is where the
 * vendor's runtime builds its arguments and tasks. The recorder completes such events.
 */
#pragma once

#include "bpf/common.bpf.h"

/* How far above a send's argument its task is looked for, until the recorder has found it. */
#define TASK_SEARCH_BYTES 2048

#ifdef RING_BUFFERS

INLINE bool copies_stacks(void)
{
	return false;
}

#define emit_with_stack(ctx, event, stack_pointer, address, size)                                  \
	((void)(stack_pointer), (void)(address), false)

#else

/* For each CPU, a perf event for each size. They write to that CPU's usual buffer. */
struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(max_entries, 1); /* set by the recorder */
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
} stack_copies SEC(".maps");

/* By send_site(): the bytes from the argument on that hold the task too; 0 while unknown. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, SEND_SITES);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
} send_extents SEC(".maps");

INLINE bool copies_stacks(void)
{
	struct probe_config *settings = single_value(&config);

	return settings && settings->copies_stacks;
}

INLINE __u32 send_extent(__u64 depth)
{
	__u32 site = send_site(depth), *extent = bpf_map_lookup_elem(&send_extents, &site);

	return extent && *extent ? *extent : TASK_SEARCH_BYTES;
}

/* Returns false, and emits nothing, if `address` is not near the top of the stack. */
INLINE bool emit_with_stack(void *ctx, const struct event *event, __u64 stack_pointer,
			    __u64 address, __u32 size)
{
	__u64 depth = address - stack_pointer, index = 0;
	struct {
		struct event event;
		struct stack_reference reference;
	} record = { *event, { stack_pointer, address } };

	if (depth >= LARGEST_STACK_COPY)
		return false;
#pragma unroll
	for (int i = 0; i < STACK_COPY_SIZES - 1; i++)
		index += ((SMALLEST_STACK_COPY << i) - (depth + size)) >> 63;
	index += (__u64)bpf_get_smp_processor_id() * STACK_COPY_SIZES;
	if (bpf_perf_event_output(ctx, &stack_copies, index, &record, sizeof(record)))
		count_loss(event->time_ns, event->time_ns);
	return true;
}

#endif

/* `text` follows `event`. If the job has not touched its page, the recorder reads it instead. */
INLINE void emit_with_text(void *ctx, struct event *event, char *text, __u32 size,
			   __u64 stack_pointer, __u64 address)
{
	event->data_size = size;
	if (copies_stacks() && emit_with_stack(ctx, event, stack_pointer, address, size))
		return;
	if (copies_stacks() || read_text(text, size, address) < 0)
		event->unread.address = address;
	emit(ctx, event, sizeof(*event) + size);
}
