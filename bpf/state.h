/* The values of the BPF maps, which the recorder also reads and writes. None is stored. */
#pragma once

#include "bpf/events.h"

#define SYSCALL_NUMBERS 512
#define OPEN_CALLS 3
#define SYSCALLS_OFF 0xffffffffffffffffULL
#define RINGS 8
#define RING_NAME "ring_%zu"

/* A copy of a thread's stack has one of these sizes, each twice the one before. */
#define STACK_COPY_SIZES 5
#define SMALLEST_STACK_COPY 512U
#define LARGEST_STACK_COPY (SMALLEST_STACK_COPY << (STACK_COPY_SIZES - 1))
#define SEND_SITES 64

/* Follows an event that the recorder must complete from a copy of the stack. */
struct stack_reference {
	__u64 stack_pointer; /* where the copy starts */
	__u64 address; /* of what the event lacks */
};

/* The depth at which a send's argument lies tells one calling function from another. */
static inline __attribute__((always_inline)) __u32 send_site(__u64 argument_depth)
{
	return argument_depth / sizeof(__u64) % SEND_SITES;
}

/* A kernel stack ends on such a boundary, and a thread's saved registers lie just below. */
#define KERNEL_STACK_MASK 0x3fffULL

struct probe_config {
	/* Offsets into tracepoint records, from their format files. */
	__u16 switch_state, switch_next, waking_tid, new_tid, new_flags;
	__u16 cpus_a_ring;
	__u16 registers_at; /* under KERNEL_STACK_MASK */
	__u8 python_stacks;
	__u8 copies_stacks; /* as user memory cannot be read */
	__u64 user_threshold_ns;
	__u64 syscalls_since_ns; /* their tracepoints have been on since then, or are SYSCALLS_OFF
				  */
	__u64 losses_read_ns; /* when the recorder last looked at struct losses */
	__u8 syscall_classes[SYSCALL_NUMBERS];
};

struct losses {
	__u64 count;
	__u64 first_ns, last_ns; /* the time that the events lost since the last look covered */
};

/* Calls of a process that are void if they began by then, as their probes were removed. */
struct disarmed {
	__u64 calls; /* a bit for each enum call_id */
	__u64 until_ns;
};

static inline __attribute__((always_inline)) __u64 call_bit(__u32 id)
{
	return 1ULL << (id & 63);
}

struct open_call {
	__u64 start_ns; /* 0: free */
	__u64 stack_pointer;
	__u64 arguments[2];
	__u32 link, id;
};

static inline __attribute__((always_inline)) int is_disarmed(const struct disarmed *off,
							     const struct open_call *call)
{
	return call->start_ns && call->start_ns <= off->until_ns && off->calls & call_bit(call->id);
}

/* What each send touches comes first, as cache misses are most of its cost. */
struct thread_state {
	__u8 has_send_probe;
	__u8 polling; /* in a sync, or release_thread: its naps are not reported */
	__u8 only_naps; /* release_thread, whose calls are not looked at either */
	__u8 preempted, syscall;
	/* The last send, to tell a retry from a new task. */
	__u32 queue;
	__u64 header, first_try_ns, last_try_ns;
	__u64 first_yield_ns, last_yield_ns;
	__u64 out_ns; /* 0 while it is on a CPU */
	__u64 left_ns, in_ns; /* of its last whole absence */
	__u64 wake_ns; /* 0 until it is woken */
	__u64 ready_ns; /* when it last stopped being blocked */
	__u32 pid, waker, rival;
	__u8 wait_flags; /* OFF_CPU_* */
	__u8 slot_refused;
	__u8 spins, spin_kinds; /* of the streak; counted up to LEAST_SPINS */
	__u64 syscall_ns, syscall_arguments[3];
	__u64 interrupted_ns; /* not yet reported */
	__u16 syscalls, switches; /* since its last sample */
	__u64 registers; /* where the kernel saves them; 0 until that is known */
	/* Without the system call tracepoints. */
	__u64 brief_ns; /* of short preemptions, not yet reported */
	__u64 reported_ns; /* when its last reported absence ended */
	__u64 brief_sites; /* a bit for each place at which it has waited only briefly */
	__u64 site, stacks_paid_ns; /* of its wait, if a stack was taken; see light.bpf.h */
	__u64 slot_output, slot;
	__u64 polled_address; /* the last poll's first descriptor is there */
	__u32 polled_fd, spin_fd;
	__u64 type_address, type_ns; /* of the last aclop call */
	struct open_call calls[OPEN_CALLS]; /* innermost first */
};

/* A lone yield is a courtesy, and a few polls are a look at each socket. */
#define SHORTEST_SPIN_NS 50000
#define LEAST_SPINS 8
#define LEAST_NAPPING_POLLS 3

static inline __attribute__((always_inline)) int is_spinning(const struct thread_state *thread)
{
	__u8 kinds = thread->spin_kinds;

	return thread->first_yield_ns &&
	       thread->last_yield_ns >= thread->first_yield_ns + SHORTEST_SPIN_NS &&
	       (kinds & SPIN_YIELDS ||
		thread->spins >=
			(kinds == (SPIN_POLLS | SPIN_NAPS) ? LEAST_NAPPING_POLLS : LEAST_SPINS));
}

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
	case SYSCALL_CONNECT:
	case SYSCALL_ACCEPT:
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

/* The arguments of the HAL's sends, and the part of a task that is kept. */
#define NORMAL_QUEUE 0

struct task_send_info {
	__u32 type, ts, queue, timeout;
	__u64 tasks;
	__u32 count, position;
};

struct message_info {
	__u32 type, ts, queue, count;
};

struct task_bytes {
	__u64 header;
	__u8 subtype, unused[23];
	__u32 address[3];
};

static inline __attribute__((always_inline)) void send_take_task(struct event *send,
								 const struct task_bytes *task)
{
	send->send.header = task->header;
	send->send.subtype = task->subtype;
	__builtin_memcpy(send->send.address, task->address, sizeof(task->address));
}
