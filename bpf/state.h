/* The values of the BPF maps, which the recorder also reads and writes. None is stored. */
#pragma once

#include "bpf/events.h"

#define SYSCALL_NUMBERS 512
#define OPEN_CALLS 3
#define RINGS 8
#define RING_NAME "ring_%zu"

struct probe_config {
	/* Offsets into tracepoint records, from their format files. */
	__u16 switch_state, switch_next, waking_tid, new_tid, new_flags;
	__u16 cpus_a_ring;
	__u8 with_stack;
	__u64 user_threshold_ns;
	__u64 losses_read_ns; /* when the recorder last looked at struct losses */
	__u8 syscall_classes[SYSCALL_NUMBERS];
};

struct losses {
	__u64 count;
	__u64 first_ns, last_ns; /* the time that the events lost since the last look covered */
};

struct open_call {
	__u64 start_ns; /* 0: free */
	__u64 stack_pointer;
	__u64 arguments[2];
	__u32 link, id;
};

/* What each send touches comes first, as cache misses are most of its cost. */
struct thread_state {
	__u8 has_send_probe;
	__u8 polling; /* in a sync, or release_thread: its naps are not reported */
	__u8 preempted, syscall;
	/* The last send, to tell a retry from a new task. */
	__u32 queue;
	__u64 header, first_try_ns, last_try_ns;
	__u64 first_yield_ns, last_yield_ns;
	__u64 out_ns; /* 0 while it is on a CPU */
	__u64 in_ns, wake_ns;
	__u32 pid, waker, rival;
	__u8 wait_flags; /* OFF_CPU_* */
	__u8 slot_refused;
	__u64 syscall_ns, syscall_arguments[3];
	__u64 interrupted_ns; /* not yet reported */
	__u64 slot_output, slot;
	struct open_call calls[OPEN_CALLS]; /* innermost first */
};

/* What a blocked thread waits on, in the form of off_cpu.object. */
static inline __attribute__((always_inline)) __u64 wait_object(__u8 class, const __u64 *arguments)
{
	switch (class) {
	case SYSCALL_FUTEX:
		return arguments[0];
	case SYSCALL_IOCTL:
		return arguments[1] << 32 | (__u32)arguments[0];
	case SYSCALL_READ:
	case SYSCALL_WRITE:
	case SYSCALL_FILE:
	case SYSCALL_POLL: /* by now its first descriptor */
	case SYSCALL_EPOLL:
		return (__u32)arguments[0];
	default:
		return NO_FD;
	}
}

/* With no descriptors, select and poll are just a way to sleep. */
static inline __attribute__((always_inline)) int waits_on_nothing(__u8 class,
								  const __u64 *arguments)
{
	return (class == SYSCALL_SELECT && !(__u32)arguments[0]) ||
	       (class == SYSCALL_POLL && !(__u32)arguments[1]);
}
