/* System calls of watched threads. Only the driver's ioctls and slow calls are emitted. */
#pragma once

#include "bpf/python.bpf.h"
#include "bpf/scheduler.bpf.h"
#include "bpf/sends.bpf.h"

#define SLOW_SYSCALL_NS (30 * MICROSECONDS)
#define SPIN_PAUSE_NS (500 * MICROSECONDS)
/* An event loop does some housekeeping between its polls. */
#define POLL_PAUSE_NS MILLISECONDS
#define SPIN_REPORT_NS (20 * MILLISECONDS)
#define WOULD_BLOCK (-11)
#define TRS_SQCQ_SEND 0x40405813
#define TERMINAL_IOCTL_MAGIC 'T'
#define PROT_EXECUTE 4

/* Only a copy of the stack needs it. */
INLINE __u64 user_stack_pointer(const struct bpf_raw_tracepoint_args *ctx)
{
	__u64 stack_pointer = 0;

	if (copies_stacks())
		read_kernel(&stack_pointer, sizeof(stack_pointer),
			    ctx->args[0] + offsetof(struct registers, sp));
	return stack_pointer;
}

/* Whether a call that has just returned was one turn of a spin, as SPIN_*. */
INLINE __u8 spin_of(const struct thread_state *thread, long result, __u64 now)
{
	__u8 class = thread->syscall;
	bool has_blocked = thread->ready_ns > thread->syscall_ns;
	__u64 slept_ns = (has_blocked ? thread->ready_ns : now) - thread->syscall_ns;

	if (class == SYSCALL_YIELD)
		return SPIN_YIELDS;
	/* On aarch64, vLLM yields with sleep(0). A loop of polls may nap for any time. */
	if (class == SYSCALL_SLEEP)
		return slept_ns < POLLING_SLEEP_NS ||
				       (thread->first_yield_ns && thread->spin_kinds & SPIN_POLLS &&
					thread->syscall_ns - thread->last_yield_ns < POLL_PAUSE_NS)
			       ? SPIN_NAPS
			       : 0;
	if (class >= SYSCALL_POLL && class <= SYSCALL_EPOLL)
		return result || has_blocked ? 0 : SPIN_POLLS;
	return result == WOULD_BLOCK && (class == SYSCALL_READ || class == SYSCALL_ACCEPT)
		       ? SPIN_POLLS
		       : 0;
}

INLINE void add_spin(void *ctx, struct thread_state *thread, __u8 kind, __u64 now)
{
	__u64 start_ns = thread->syscall_ns;
	/* Being preempted between two turns ends no spin. */
	__u64 last_ns = thread->preempted && thread->in_ns > thread->last_yield_ns &&
					thread->in_ns < start_ns &&
					thread->left_ns - thread->last_yield_ns < SPIN_PAUSE_NS
				? thread->in_ns
				: thread->last_yield_ns;
	bool continues = thread->first_yield_ns &&
			 start_ns - last_ns <
				 (thread->spin_kinds & SPIN_POLLS ? POLL_PAUSE_NS : SPIN_PAUSE_NS);

	if (continues)
		thread->last_yield_ns = start_ns;
	if (!continues || start_ns - thread->first_yield_ns >= SPIN_REPORT_NS) {
		end_yields(ctx, thread, now);
		thread->first_yield_ns = start_ns;
	}
	if (!continues) {
		thread->spins = thread->spin_kinds = 0;
		thread->spin_fd = NO_FD;
	}
	if (kind == SPIN_POLLS)
		thread->spin_fd = (__u32)wait_object(thread->syscall, thread->syscall_arguments);
	thread->spins += thread->spins < LEAST_SPINS;
	thread->spin_kinds |= kind;
	thread->last_yield_ns = now;
}

SEC("raw_tp/sys_enter")
int syscall_enter(struct bpf_raw_tracepoint_args *ctx)
{
	struct thread_state *thread = watched(current_tid());
	struct probe_config *settings;

	if (!thread || thread->only_naps)
		return 0;
	settings = single_value(&config);
	if (!settings)
		return 0;
	thread->registers = ctx->args[0];
	take_syscall(thread, settings, ctx->args[1]);
	thread->syscall_ns = clock_ns();
	return 0;
}

INLINE void begin_syscall_event(struct event *event, enum event_kind kind,
				const struct thread_state *thread, long result, __u64 now)
{
	event_begin(event, kind, now);
	event->syscall.duration_ns = now - thread->syscall_ns;
	event->syscall.result = result > 0x7fffffff ? 0 : (__s32)result;
	event->syscall.class = thread->syscall;
	event->syscall.file = (__u32)wait_object(thread->syscall, thread->syscall_arguments);
}

INLINE void exit_ioctl(struct bpf_raw_tracepoint_args *ctx, struct thread_state *thread,
		       long result, __u64 now)
{
	__u32 command = thread->syscall_arguments[1], size = command >> 16 & 0x3fff;
	__u64 argument = thread->syscall_arguments[2], stack_pointer = user_stack_pointer(ctx);
	struct {
		struct event event;
		__u8 argument[EVENT_IOCTL_BYTES];
	} record = {};

	if ((command >> 8 & 0xff) == TERMINAL_IOCTL_MAGIC)
		return;
	if (command == TRS_SQCQ_SEND && !thread->has_send_probe && result == 0) {
		event_begin(&record.event, EVENT_SEND, now);
		record.event.send.route = ROUTE_IOCTL;
		record.event.send.device = DEVICE_UNKNOWN;
		record.event.send.name = thread->syscall_arguments[0];
		emit_task_send(ctx, thread, &record.event, stack_pointer, argument);
	}
	begin_syscall_event(&record.event, EVENT_IOCTL, thread, result, now);
	record.event.syscall.command = command;
	/* A send's argument is in its own event already. */
	if (command != TRS_SQCQ_SEND)
		record.event.data_size =
			size < sizeof(record.argument) ? size : sizeof(record.argument);
	if (record.event.data_size && copies_stacks() &&
	    emit_with_stack(ctx, &record.event, stack_pointer, argument, sizeof(record.argument)))
		return;
	if (record.event.data_size &&
	    (copies_stacks() || read_memory(record.argument, sizeof(record.argument), argument)))
		record.event.data_size = 0;
	emit_since(ctx, &record.event, sizeof(record), thread->syscall_ns);
}

/* A short-lived file is gone before the recorder could look up its descriptor. */
INLINE void exit_open(struct bpf_raw_tracepoint_args *ctx, struct thread_state *thread, long fd,
		      __u64 now)
{
	struct {
		struct event event;
		char path[EVENT_PATH_SIZE];
	} record = {};

	event_begin(&record.event, EVENT_FILE_OPEN, now);
	record.event.file.fd = fd < 0 ? NO_FD : (__u32)fd;
	emit_with_text(ctx, &record.event, record.path, sizeof(record.path),
		       user_stack_pointer(ctx), thread->syscall_arguments[1]);
}

/* So is a short-lived connection. */
INLINE void exit_connect(struct bpf_raw_tracepoint_args *ctx, struct thread_state *thread,
			 __u64 now)
{
	__u64 address = thread->syscall_arguments[1];
	struct {
		struct event event;
		__u8 address[EVENT_ADDRESS_SIZE];
	} record = {};

	event_begin(&record.event, EVENT_SOCKET, now);
	record.event.file.fd = thread->syscall_arguments[0];
	record.event.data_size = sizeof(record.address);
	if (copies_stacks())
		(void)emit_with_stack(ctx, &record.event, user_stack_pointer(ctx), address,
				      sizeof(record.address));
	else if (!read_memory(record.address, sizeof(record.address), address))
		emit(ctx, &record.event, sizeof(record));
}

/* Waits are told by EVENT_OFF_CPU alone; these calls also cost time on the CPU. */
INLINE bool does_work(__u8 class)
{
	return (class >= SYSCALL_READ && class <= SYSCALL_CLOSE) || class == SYSCALL_MMAP ||
	       class == SYSCALL_MEMORY || class == SYSCALL_CONNECT || class == SYSCALL_FORK;
}

SEC("raw_tp/sys_exit")
int syscall_exit(struct bpf_raw_tracepoint_args *ctx)
{
	struct thread_state *thread = watched(current_tid());
	long result = (long)ctx->args[1];
	struct probe_config *settings;
	struct event event;
	__u64 now, on_cpu_since, entered_ns;
	bool wants_stack;
	__u8 class, spin;

	if (!thread || thread->only_naps)
		return 0;
	settings = single_value(&config);
	class = thread->syscall;
	if (!settings || !thread->syscall_ns || !is_traced(thread, settings)) {
		thread->syscall = SYSCALL_NONE;
		return 0;
	}
	now = clock_ns();
	notice_running(ctx, thread, now);
	spin = thread->polling ? 0 : spin_of(thread, result, now);
	thread->syscalls += !spin && !thread->polling;
	if (spin)
		add_spin(ctx, thread, spin, now);
	else if (class == SYSCALL_CONNECT)
		exit_connect(ctx, thread, now);
	else if (class == SYSCALL_IOCTL)
		exit_ioctl(ctx, thread, result, now);
	else if (class == SYSCALL_OPEN &&
		 (result >= 0 || now - thread->syscall_ns >= SLOW_SYSCALL_NS))
		exit_open(ctx, thread, result, now);

	/* A read that blocked and then returned at once has nothing to add. */
	on_cpu_since = class == SYSCALL_READ && thread->in_ns > thread->syscall_ns
			       ? thread->in_ns
			       : thread->syscall_ns;
	if (does_work(class) && now - on_cpu_since >= SLOW_SYSCALL_NS) {
		begin_syscall_event(&event, EVENT_SYSCALL, thread, result, now);
		if (class == SYSCALL_OPEN)
			event.syscall.file = result < 0 ? NO_FD : (__u32)result;
		else if (class == SYSCALL_CLOSE)
			event.syscall.file = thread->syscall_arguments[0];
		emit_since(ctx, &event, sizeof(event), thread->syscall_ns);
	}
	if (class == SYSCALL_CLOSE) {
		event_begin(&event, EVENT_FILE_CLOSE, now);
		event.file.fd = thread->syscall_arguments[0];
		emit(ctx, &event, sizeof(event));
	} else if (class == SYSCALL_ACCEPT && result >= 0) {
		event_begin(&event, EVENT_SOCKET, now);
		event.file.fd = result;
		event.file.is_accepted = 1;
		emit(ctx, &event, sizeof(event));
	} else if (class == SYSCALL_MMAP && thread->syscall_arguments[2] & PROT_EXECUTE) {
		event_begin(&event, EVENT_CODE_MAPPED, now);
		emit(ctx, &event, sizeof(event));
	}
	entered_ns = thread->syscall_ns;
	wants_stack =
		settings->python_stacks && !thread->polling && now - entered_ns >= STACK_WORTHY_NS;
	thread->syscall = SYSCALL_NONE;
	thread->syscall_ns = 0;
	if (wants_stack)
		python_observe(ctx, PYTHON_AT_WAIT, entered_ns, now);
	return 0;
}
