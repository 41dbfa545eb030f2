/* What the scheduler's probes do differently while no system call is traced. */
#pragma once

#include "bpf/python.bpf.h"
#include "bpf/saved_registers.bpf.h"

#define STACK_WORTHY_NS (200 * MICROSECONDS)
/* A stack that was taken in vain is paid off in this time, and a few may be owed. */
#define STACK_PRICE_NS (20 * MILLISECONDS)
#define STACK_CREDIT_NS (4 * STACK_PRICE_NS)
/* Longer than a turn of release_thread, and shorter than a read of the queues that matters. */
#define BRIEF_PREEMPTION_NS (15 * MICROSECONDS)
#define SUMMED_PREEMPTION_NS MILLISECONDS
#define GOLDEN_RATIO 0x9e3779b97f4a7c15ULL

/*
 * Only the thread that leaves a CPU can be read, so its stack is taken before the length of its
 * wait is known. Places where it has waited briefly are rationed. This may not return.
 */
INLINE void take_stack_before_wait(void *ctx, struct thread_state *thread, __u64 now)
{
	__u64 stack_pointer = read_kernel_word(thread->registers + offsetof(struct registers, sp));
	__u64 site = 1ULL << (stack_pointer * GOLDEN_RATIO >> 58);

	if (thread->brief_sites & site && thread->stacks_paid_ns > now + STACK_CREDIT_NS)
		return;
	thread->site = site;
	observe(ctx, WALKER_SWITCH, PYTHON_BEFORE_WAIT, &to_walk_switch, now, now);
}

INLINE void settle_stack(struct thread_state *thread, __u64 now)
{
	if (thread->site && now - thread->out_ns < STACK_WORTHY_NS) {
		thread->brief_sites |= thread->site;
		thread->stacks_paid_ns =
			(thread->stacks_paid_ns > now ? thread->stacks_paid_ns : now) +
			STACK_PRICE_NS;
	}
	thread->site = 0;
}

/* Adds up short preemptions. Returns the start of one that stands for them, or 0 if it is too soon.
 */
INLINE __u64 sum_preemption(struct thread_state *thread, __u64 now)
{
	__u64 ns = thread->brief_ns += now - thread->out_ns;

	if (ns < SUMMED_PREEMPTION_NS)
		return 0;
	if (ns > now - thread->reported_ns)
		ns = now - thread->reported_ns;
	thread->brief_ns -= ns;
	return now - ns;
}
