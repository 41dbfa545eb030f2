/*
 * How events leave the kernel, which is all that the two builds of the programs differ in. A ring
 * buffer (Linux 5.8) costs a job a third of what a perf buffer does.
 */
#pragma once

#include "bpf/maps.bpf.h"

#ifdef RING_BUFFERS

/* Not a map of maps, as each entry of one would take an RCU grace period to fill in. */
#define RING(n)                                                                                    \
	struct {                                                                                   \
		__uint(type, BPF_MAP_TYPE_RINGBUF);                                                \
		__uint(max_entries, 1); /* set by the recorder */                                  \
	} ring_##n SEC(".maps")

RING(0);
RING(1);
RING(2);
RING(3);
RING(4);
RING(5);
RING(6);
RING(7);

_Static_assert(RINGS == 8, "each ring has a map and a case");

INLINE void *ring_number(__u32 number)
{
	switch (number) {
	case 0:
		return &ring_0;
	case 1:
		return &ring_1;
	case 2:
		return &ring_2;
	case 3:
		return &ring_3;
	case 4:
		return &ring_4;
	case 5:
		return &ring_5;
	case 6:
		return &ring_6;
	default:
		return &ring_7;
	}
}

INLINE long output(void *ctx, struct event *event, __u32 size)
{
	struct probe_config *settings = single_value(&config);
	__u32 cpu = bpf_get_smp_processor_id();

	(void)ctx;
	if (!settings)
		return -1;
	event->cpu = cpu;
	return bpf_ringbuf_output(ring_number(cpu / settings->cpus_a_ring), event, size,
				  BPF_RB_NO_WAKEUP);
}

#else

struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
} events SEC(".maps");

INLINE long output(void *ctx, struct event *event, __u32 size)
{
	return bpf_perf_event_output(ctx, &events, BPF_F_CURRENT_CPU, event, size);
}

#endif
