/* The time that interrupts take from watched threads. */
#pragma once

#include "bpf/scheduler.bpf.h"

INLINE int enter_interrupt(enum interrupt_type type, __u32 number)
{
	struct cpu_state *cpu = single_value(&cpus);

	if (!cpu)
		return 0;
	if (cpu->interrupt) {
		cpu->nested++;
		return 0;
	}
	cpu->interrupt = type;
	cpu->interrupt_number = number;
	cpu->interrupt_ns = clock_ns();
	return 0;
}

SEC("raw_tp/irq_handler_entry")
int irq_enter(struct bpf_raw_tracepoint_args *ctx)
{
	return enter_interrupt(INTERRUPT_HARD, ctx->args[0]);
}

SEC("raw_tp/softirq_entry")
int softirq_enter(struct bpf_raw_tracepoint_args *ctx)
{
	return enter_interrupt(INTERRUPT_SOFT, ctx->args[0]);
}

SEC("raw_tp/hrtimer_expire_entry")
int timer_enter(void *ctx)
{
	(void)ctx;
	return enter_interrupt(INTERRUPT_TIMER, 0);
}

INLINE void remember_interrupt(struct cpu_state *cpu, __u8 type, __u32 number, __u64 start_ns,
			       __u64 now)
{
	cpu->long_interrupt.type = type;
	cpu->long_interrupt.number = number;
	/* A softirq that uses up its budget goes on at once, in ksoftirqd. */
	if (start_ns > cpu->long_interrupt.end_ns + INTERRUPT_REPORT_NS)
		cpu->long_interrupt.start_ns = start_ns;
	cpu->long_interrupt.end_ns = now;
}

INLINE int exit_interrupt(void *ctx)
{
	struct cpu_state *cpu = single_value(&cpus);
	struct thread_state *thread;
	struct event event;
	__u64 start_ns, now;
	__u32 number;
	__u8 type;

	if (!cpu || !cpu->interrupt)
		return 0;
	if (cpu->nested) {
		cpu->nested--;
		return 0;
	}
	type = cpu->interrupt;
	number = cpu->interrupt_number;
	start_ns = cpu->interrupt_ns;
	now = clock_ns();
	if (is_borrowed(cpu))
		cpu->borrowed_ns = now;
	/* From here on, a hard interrupt on top of this softirq would overwrite those three. */
	__asm__ volatile("" ::: "memory");
	cpu->interrupt = INTERRUPT_NONE;
	if (now - start_ns >= INTERRUPT_REPORT_NS)
		remember_interrupt(cpu, type, number, start_ns, now);
	thread = watched(current_tid());
	if (!thread)
		return 0;
	thread->interrupted_ns += now - start_ns;
	if (thread->interrupted_ns < INTERRUPT_REPORT_NS)
		return 0;
	event_begin(&event, EVENT_INTERRUPT, now);
	event.interrupt.duration_ns = thread->interrupted_ns;
	event.interrupt.type = type;
	event.interrupt.number = number;
	thread->interrupted_ns = 0;
	emit(ctx, &event, sizeof(event));
	return 0;
}

/* A program for each tracepoint: the kernel skips one that interrupts itself. */
#define INTERRUPT_EXIT(program, tracepoint)                                                        \
	SEC("raw_tp/" tracepoint)                                                                  \
	int program(void *ctx)                                                                     \
	{                                                                                          \
		return exit_interrupt(ctx);                                                        \
	}

INTERRUPT_EXIT(irq_exit, "irq_handler_exit")
INTERRUPT_EXIT(softirq_exit, "softirq_exit")
INTERRUPT_EXIT(timer_exit, "hrtimer_expire_exit")
