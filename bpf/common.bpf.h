/*
 * Helpers of all programs. But for the ring buffers, everything in bpf/ stays within Linux 4.19: no
 * loops, global data, BTF or kernel structs, and only the helpers that it has.
 */
#pragma once

#include "bpf/output.bpf.h"

#define MICROSECONDS 1000ULL
#define MILLISECONDS 1000000ULL
/* What a program on a classic tracepoint must return, or no other tracer gets the event. */
#define PASS_ON 1

/* The start of pt_regs, which is the ptrace ABI. */
#if defined(__TARGET_ARCH_x86)
struct registers {
	__u64 r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di, orig_ax, ip, cs;
	__u64 flags, sp;
};
#define ARGUMENT(regs, n)                                                                          \
	((n) == 0   ? (regs)->di                                                                   \
	 : (n) == 1 ? (regs)->si                                                                   \
	 : (n) == 2 ? (regs)->dx                                                                   \
	 : (n) == 3 ? (regs)->cx                                                                   \
	 : (n) == 4 ? (regs)->r8                                                                   \
	 : (n) == 5 ? (regs)->r9                                                                   \
		    : read_word((regs)->sp + ((n)-5) * sizeof(__u64)))
#define RESULT(regs) ((regs)->ax)
#define LINK(regs) 0
/* The first argument of a function that returns a C++ object. */
#define FIRST_BESIDE_OBJECT 1
#define OBJECT_PLACE(regs) ((regs)->di)
#elif defined(__TARGET_ARCH_arm64)
struct registers {
	__u64 x[31], sp, ip;
};
#define ARGUMENT(regs, n) ((n) < 8 ? (regs)->x[n] : read_word((regs)->sp + ((n)-8) * sizeof(__u64)))
#define RESULT(regs) ((regs)->x[0])
/* A call moves no stack pointer here, so the return address tells a callee from its caller. */
#define LINK(regs) ((__u32)(regs)->x[30])
#define FIRST_BESIDE_OBJECT 0
#define OBJECT_PLACE(regs) ((regs)->x[8])
#else
#error "Ascend hosts are x86-64 or aarch64"
#endif

/* A probe takes longer than this grain, so finer times are noise, which no capture can compress. */
#define CLOCK_GRAIN_NS 512ULL

INLINE __u64 clock_ns(void)
{
	return bpf_ktime_get_ns() & ~(CLOCK_GRAIN_NS - 1);
}

INLINE __u32 current_tid(void)
{
	return (__u32)bpf_get_current_pid_tgid();
}

INLINE struct thread_state *watched(__u32 tid)
{
	return bpf_map_lookup_elem(&threads, &tid);
}

/*
 * Probes go one by one, so a call's entry may be seen and its exit not. The recorder cannot mend
 * the state of a thread that runs, and only says which calls no longer count.
 */
INLINE const struct disarmed *disarmed_calls(const struct thread_state *thread)
{
	__u32 pid = thread->pid;

	return thread->calls[0].start_ns ? bpf_map_lookup_elem(&disarmed, &pid) : NULL;
}

INLINE bool is_polling(const struct thread_state *thread)
{
	const struct disarmed *off = thread->polling ? disarmed_calls(thread) : NULL;

	return thread->polling && !(off && is_disarmed(off, &thread->calls[0]));
}

/*
 * These return a negative number on failure. Before Linux 5.5, libbpf turns all of them into the
 * one helper there is, which on some CPUs reads only the kernel's memory: see stack_copy.bpf.h.
 */
INLINE long read_kernel(void *out, __u32 size, __u64 address)
{
	return bpf_probe_read_kernel(out, size, (const void *)address); // NOLINT(*-int-to-ptr)
}

INLINE long read_memory(void *out, __u32 size, __u64 address)
{
	return bpf_probe_read_user(out, size, (const void *)address); // NOLINT(*-int-to-ptr)
}

/* These give 0 for an address that cannot be read. */
INLINE __u64 read_word(__u64 address)
{
	__u64 value;

	read_memory(&value, sizeof(value), address);
	return value;
}

INLINE long read_text(char *out, __u32 size, __u64 address)
{
	return bpf_probe_read_user_str(out, size, (const void *)address); // NOLINT(*-int-to-ptr)
}

/* Starts an event of the current thread. */
INLINE void event_begin(struct event *event, enum event_kind kind, __u64 now)
{
	__u64 ids = bpf_get_current_pid_tgid();

	__builtin_memset(event, 0, sizeof(*event));
	event->time_ns = now;
	event->pid = ids >> 32;
	event->tid = (__u32)ids;
	event->kind = kind;
}

INLINE void count_loss(__u64 since_ns, __u64 now)
{
	struct probe_config *settings = single_value(&config);
	struct losses *lost = single_value(&losses);

	if (!settings || !lost)
		return;
	if (lost->last_ns <= settings->losses_read_ns || since_ns < lost->first_ns)
		lost->first_ns = since_ns;
	lost->last_ns = now;
	__sync_fetch_and_add(&lost->count, 1);
}

/* `size` counts the data after the event. If it is lost, all since `since_ns` is unknown. */
INLINE void emit_since(void *ctx, struct event *event, __u32 size, __u64 since_ns)
{
	if (output(ctx, event, size))
		count_loss(since_ns, event->time_ns);
}

INLINE void emit(void *ctx, struct event *event, __u32 size)
{
	emit_since(ctx, event, size, event->time_ns);
}

INLINE void emit_streak(void *ctx, enum event_kind kind, __u64 first_ns, __u64 last_ns, __u64 now)
{
	struct event event;

	event_begin(&event, kind, now);
	event.streak.duration_ns = last_ns - first_ns;
	event.streak.ended_ago_ns = now - last_ns;
	emit_since(ctx, &event, sizeof(event), first_ns);
}

INLINE void end_yields(void *ctx, struct thread_state *thread, __u64 now)
{
	struct event event;

	if (is_spinning(thread)) {
		event_begin(&event, EVENT_YIELDS, now);
		event.streak.duration_ns = thread->last_yield_ns - thread->first_yield_ns;
		event.streak.ended_ago_ns = now - thread->last_yield_ns;
		event.streak.file = thread->spin_fd;
		event.streak.kinds = thread->spin_kinds;
		emit_since(ctx, &event, sizeof(event), thread->first_yield_ns);
	}
	thread->first_yield_ns = 0;
}
