/* The maps that all programs share. */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>
#include <stddef.h>

#include <bpf/bpf_helpers.h>

#include "bpf/state.h"

#define INLINE static __always_inline

#define SINGLE_VALUE_MAP(name, map_type, value_type)                                               \
	struct {                                                                                   \
		__uint(type, map_type);                                                            \
		__uint(max_entries, 1);                                                            \
		__uint(key_size, sizeof(__u32));                                                   \
		__uint(value_size, sizeof(value_type));                                            \
	} name SEC(".maps")

SINGLE_VALUE_MAP(config, BPF_MAP_TYPE_ARRAY, struct probe_config);
SINGLE_VALUE_MAP(losses, BPF_MAP_TYPE_ARRAY, struct losses);
SINGLE_VALUE_MAP(short_calls, BPF_MAP_TYPE_ARRAY, __u64);

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1); /* set by the recorder */
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct thread_state));
} threads SEC(".maps");

/* By pid. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 2048);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct disarmed));
} disarmed SEC(".maps");

INLINE void *single_value(void *map)
{
	__u32 key = 0;

	return bpf_map_lookup_elem(map, &key);
}
