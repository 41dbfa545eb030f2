/* Who had the CPU. A switch out, a wake-up and a switch in are folded into one event. */
#pragma once

#include "bpf/light.bpf.h"

#define BLOCKED_STATES 0xff
#define INTERRUPTIBLE 0x1
#define UNINTERRUPTIBLE 0x2
/* sched_waking can fire just before its thread has left the CPU. */
#define EARLY_WAKE_NS (100 * MICROSECONDS)
#define POLLING_SLEEP_NS (300 * MICROSECONDS)
#define NOTABLE_WAIT_NS (100 * MICROSECONDS)
#define LONG_HOLD_NS MILLISECONDS
#define WANTED_NS (500 * MILLISECONDS)
#define INTERRUPT_REPORT_NS (100 * MICROSECONDS)
#define SOFTIRQ_DELAY_NS (5 * MICROSECONDS)
#define RELEASE_THREAD_PREFIX 0x5f657361656c6572ULL /* "release_" */

/* A task keeps its hold on a CPU through the brief turns of others, such as release_thread. */
struct holder {
	__u64 since_ns; /* or its last report */
	__u64 left_ns, grace_ns;
	__u64 wanted_ns; /* when a watched thread last left this CPU */
	__u32 tid;
};

struct cpu_state {
	struct holder holder;
	__u64 switch_ns, interrupt_ns;
	__u64 borrowed_ns; /* when the last interrupt ended that borrowed the running task */
	__u32 interrupt_number;
	__u8 interrupt; /* the outermost one */
	__u8 nested; /* hard interrupts or timers on top of it */
	/* The last long one, whoever was running. */
	struct {
		__u32 type, number;
		__u64 start_ns, end_ns;
	} long_interrupt;
};

SINGLE_VALUE_MAP(cpus, BPF_MAP_TYPE_PERCPU_ARRAY, struct cpu_state);

INLINE __u32 read_field(void *ctx, __u16 offset)
{
	__u32 value;

	read_kernel(&value, sizeof(value), (__u64)ctx + offset);
	return value;
}

/* That may be a read of the queues, whose finding is then in doubt. */
INLINE bool waited_for_stranger(const struct thread_state *thread, __u64 waited_ns)
{
	return waited_ns >= BRIEF_PREEMPTION_NS && thread->rival && !watched(thread->rival);
}

INLINE void emit_off_cpu(void *ctx, __u32 tid, struct thread_state *thread, __u64 now, __u8 flags)
{
	__u64 out_ns = thread->out_ns, ready_ns = out_ns, wake_ns = thread->wake_ns;
	struct event event;

	if (!thread->preempted && wake_ns > out_ns && wake_ns <= now)
		ready_ns = wake_ns;
	else if (!thread->preempted && wake_ns + EARLY_WAKE_NS < out_ns)
		flags |= OFF_CPU_UNPAIRED;
	if (ready_ns - out_ns < POLLING_SLEEP_NS && now - ready_ns < NOTABLE_WAIT_NS) {
		const struct probe_config *settings = single_value(&config);

		/* The naps of sync polling and release_thread are many, and explain nothing. */
		if (!settings || is_polling(thread))
			return;
		/* Between bursts, so are acl_thread's waits for its next task. */
		if (settings->syscalls_since_ns == SYSCALLS_OFF) {
			if (thread->preempted && now - out_ns < BRIEF_PREEMPTION_NS)
				out_ns = ready_ns = sum_preemption(thread, now);
			if (thread->preempted
				    ? !out_ns
				    : thread->syscall == SYSCALL_READ &&
					      !waited_for_stranger(thread, now - ready_ns))
				return;
		}
	}
	thread->reported_ns = now;
	event_begin(&event, EVENT_OFF_CPU, now);
	event.pid = thread->pid;
	event.tid = tid;
	event.off_cpu.blocked_ns = ready_ns - out_ns;
	event.off_cpu.runnable_ns = now - ready_ns;
	event.off_cpu.runnable_high = (now - ready_ns) >> 32;
	event.off_cpu.rival = thread->rival;
	event.off_cpu.flags = flags;
	event.off_cpu.object = NO_FD;
	if (!thread->preempted) {
		event.off_cpu.flags |= thread->wait_flags;
		event.off_cpu.waker = thread->waker;
		event.off_cpu.class = thread->syscall;
		event.off_cpu.object = wait_object(thread->syscall, thread->syscall_arguments);
	}
	emit_since(ctx, &event, sizeof(event), out_ns);
}

INLINE void end_absence(void *ctx, __u32 tid, struct thread_state *thread, __u64 now, __u8 flags)
{
	if (thread->out_ns)
		emit_off_cpu(ctx, tid, thread, now, flags);
	if (!thread->preempted)
		thread->ready_ns = thread->wake_ns;
	settle_stack(thread, now);
	thread->left_ns = thread->out_ns;
	thread->out_ns = 0;
	thread->wake_ns = 0;
	thread->in_ns = now;
}

/* If the kernel skipped the current thread's switch in, all of its turn would be unknown. */
INLINE void notice_running(void *ctx, struct thread_state *thread, __u64 now)
{
	/* A thread starts out as absent, since the recorder cannot know better. */
	if (thread->out_ns && thread->in_ns)
		end_absence(ctx, current_tid(), thread, now, OFF_CPU_UNPAIRED);
}

INLINE void emit_cpu_run(void *ctx, __u64 since_ns, __u64 now)
{
	struct {
		struct event event;
		char name[EVENT_COMM_SIZE];
	} record;

	event_begin(&record.event, EVENT_CPU_RUN, now);
	record.event.cpu_run.duration_ns = now - since_ns;
	record.event.data_size = sizeof(record.name);
	bpf_get_current_comm(record.name, sizeof(record.name));
	emit(ctx, &record.event, sizeof(record));
}

INLINE bool is_release_thread(void)
{
	__u64 name[EVENT_COMM_SIZE / 8];

	bpf_get_current_comm(name, sizeof(name));
	return name[0] == RELEASE_THREAD_PREFIX;
}

INLINE __u64 ready_since(const struct thread_state *thread)
{
	return thread->preempted ? thread->out_ns : thread->wake_ns;
}

INLINE bool has_waited(const struct thread_state *thread, __u64 now)
{
	__u64 since_ns = ready_since(thread);

	return thread->out_ns && since_ns && since_ns + NOTABLE_WAIT_NS <= now;
}

/* Returns whether the task that leaves the CPU, after a turn from `since_ns`, is its holder. */
INLINE bool update_holder(struct holder *holder, __u32 tid, __u64 since_ns, __u64 now)
{
	if (tid != holder->tid && now < holder->left_ns + holder->grace_ns)
		return false;
	if (tid != holder->tid || since_ns > holder->left_ns + holder->grace_ns)
		holder->since_ns = since_ns;
	holder->tid = tid;
	holder->left_ns = now;
	holder->grace_ns = now - since_ns < NOTABLE_WAIT_NS ? now - since_ns : NOTABLE_WAIT_NS;
	return true;
}

/*
 * Names the task that leaves the CPU if it may have kept a watched thread waiting. Where a woken
 * thread waits is known only once it runs, so any CPU that a watched thread has lately used counts.
 */
INLINE void report_rival(void *ctx, struct holder *holder, __u64 turn_ns, bool is_awaited,
			 bool may_be_awaited)
{
	__u64 now = holder->left_ns;

	if (turn_ns < NOTABLE_WAIT_NS && now - holder->since_ns < LONG_HOLD_NS)
		return;
	if (is_awaited || (may_be_awaited && holder->since_ns < holder->wanted_ns + WANTED_NS))
		emit_cpu_run(ctx, holder->since_ns, now);
	holder->since_ns = now;
}

INLINE void choose_rival(struct thread_state *thread, __u32 tid, const struct holder *holder)
{
	__u64 ready_ns = ready_since(thread);

	if (!thread->preempted)
		thread->rival = current_tid();
	if (current_tid() && holder->tid != tid && holder->left_ns >= ready_ns + NOTABLE_WAIT_NS)
		thread->rival = holder->tid;
}

/* A thread that is woken during an interrupt cannot have its CPU until that is over. */
INLINE void report_delaying_interrupt(void *ctx, const struct thread_state *thread, __u32 tid,
				      const struct cpu_state *cpu, __u64 now)
{
	__u64 since_ns = ready_since(thread);
	struct event event;

	if (since_ns < cpu->long_interrupt.start_ns)
		since_ns = cpu->long_interrupt.start_ns;
	if (cpu->long_interrupt.end_ns < since_ns + INTERRUPT_REPORT_NS)
		return;
	event_begin(&event, EVENT_INTERRUPT, now);
	event.pid = thread->pid;
	event.tid = tid;
	event.interrupt.duration_ns = cpu->long_interrupt.end_ns - since_ns;
	event.interrupt.type = cpu->long_interrupt.type;
	event.interrupt.number = cpu->long_interrupt.number;
	emit(ctx, &event, sizeof(event));
}

/* The descriptor stays where it is for as long as the thread is blocked. */
INLINE void emit_poll(void *ctx, const struct thread_state *thread, __u64 now)
{
	struct event event;

	event_begin(&event, EVENT_POLL, now);
	event.unread.address = thread->polled_address;
	emit(ctx, &event, sizeof(event));
}

/* Returns whether it waits in a call whose end no tracepoint will see. */
INLINE bool begin_absence(void *ctx, struct thread_state *thread,
			  const struct probe_config *settings, __u64 now)
{
	__u32 state = read_field(ctx, settings->switch_state);
	bool is_untraced = !is_traced(thread, settings);

	notice_running(ctx, thread, now);
	thread->preempted = !(state & BLOCKED_STATES);
	thread->wait_flags = state & UNINTERRUPTIBLE ? OFF_CPU_DEEP : 0;
	thread->out_ns = now;
	thread->switches += !thread->polling;
	if (thread->preempted || thread->only_naps)
		return false;
	if (is_untraced && !thread->registers)
		locate_registers(ctx, thread, settings);
	if (is_untraced)
		take_saved_syscall(thread, settings);
	/* A thread that is stopped on its way out of a call still has that call's registers. */
	if (is_untraced && !(state & (INTERRUPTIBLE | UNINTERRUPTIBLE)))
		thread->syscall = SYSCALL_NONE;
	if (thread->syscall == SYSCALL_SLEEP && is_release_thread())
		thread->polling = thread->only_naps = 1;
	if (thread->syscall == SYSCALL_POLL && copies_stacks())
		emit_poll(ctx, thread, now);
	return is_untraced && !thread->polling;
}

SEC("tracepoint")
int sched_switch(void *ctx)
{
	struct probe_config *settings = single_value(&config);
	struct cpu_state *cpu = single_value(&cpus);
	__u32 previous_tid = current_tid(), next_tid;
	struct thread_state *previous, *next;
	struct holder *holder;
	__u64 now = clock_ns(), since_ns;
	bool wants_stack = false;

	if (!settings || !cpu)
		return PASS_ON;
	holder = &cpu->holder;
	next_tid = read_field(ctx, settings->switch_next);
	previous = previous_tid ? watched(previous_tid) : NULL;
	next = next_tid ? watched(next_tid) : NULL;
	since_ns = cpu->switch_ns ? cpu->switch_ns : now - NOTABLE_WAIT_NS;
	/* If the CPU falls idle, a waiter can only have left for another, after a long turn. */
	if (previous_tid && update_holder(holder, previous_tid, since_ns, now))
		report_rival(ctx, holder, now - since_ns, next && has_waited(next, now),
			     next_tid || (!previous && now - since_ns >= LONG_HOLD_NS));
	cpu->switch_ns = now;
	cpu->interrupt = INTERRUPT_NONE;
	cpu->nested = 0;
	if (previous) {
		wants_stack = begin_absence(ctx, previous, settings, now);
		previous->rival = next_tid;
		holder->wanted_ns = now;
	}
	if (next) {
		if (has_waited(next, now))
			report_delaying_interrupt(ctx, next, next_tid, cpu, now);
		choose_rival(next, next_tid, holder);
		end_absence(ctx, next_tid, next, now, 0);
	}
	if (previous && wants_stack && settings->python_stacks && !copies_stacks())
		take_stack_before_wait(ctx, previous, now);
	return PASS_ON;
}

/*
 * An interrupt borrows whichever task is running, and so does the softirq that follows it. That of
 * loopback traffic runs in the sender's own call.
 */
INLINE bool is_borrowed(const struct cpu_state *cpu)
{
	return cpu->nested || (cpu->interrupt && cpu->interrupt != INTERRUPT_SOFT) ||
	       (cpu->interrupt && cpu->interrupt_ns - cpu->borrowed_ns < SOFTIRQ_DELAY_NS);
}

SEC("tracepoint")
int sched_waking(void *ctx)
{
	struct probe_config *settings = single_value(&config);
	struct thread_state *thread;
	struct cpu_state *cpu;

	if (!settings)
		return PASS_ON;
	thread = watched(read_field(ctx, settings->waking_tid));
	cpu = single_value(&cpus);
	if (!thread || !cpu)
		return PASS_ON;
	thread->waker = is_borrowed(cpu) ? 0 : current_tid();
	if (cpu->interrupt == INTERRUPT_SOFT)
		thread->wait_flags |= OFF_CPU_SOFTIRQ;
	thread->wake_ns = clock_ns();
	return PASS_ON;
}

/* What perf hands to a program; the registers are as long as ptrace's. */
struct fault_sample {
#if defined(__TARGET_ARCH_x86)
	__u64 registers[21];
#else
	__u64 registers[34];
#endif
	__u64 period, address;
};

/* Runs when a major fault is over, and gives its address to the wait that it caused. */
SEC("perf_event")
int major_fault(struct fault_sample *ctx)
{
	struct thread_state *thread = watched(current_tid());
	struct event event;

	if (!thread)
		return 0;
	event_begin(&event, EVENT_FAULT, clock_ns());
	event.fault.address = ctx->address;
	if (event.time_ns - thread->in_ns < FAULT_DELAY_NS)
		emit(ctx, &event, sizeof(event));
	return 0;
}
