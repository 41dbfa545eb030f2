/* Samples of the CPU clock: where a watched thread is running. */
#pragma once

#include "bpf/python.bpf.h"
#include "bpf/scheduler.bpf.h"

/* Empty without --with-stack. perf adds the thread's registers and the top of its stack. */
struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(__u32));
} native_stacks SEC(".maps");

/* Unlike take_saved_syscall(), this leaves alone the state of a thread that may be about to block.
 */
INLINE void note_saved_syscall(struct event *sample, const struct thread_state *thread,
			       const struct probe_config *settings)
{
	__u32 number = read_kernel_word(thread->registers + SYSCALL_NUMBER_AT);
	__u64 arguments[3];
	__u8 class;

	if (!thread->registers || number >= SYSCALL_NUMBERS)
		return;
	class = settings->syscall_classes[number & (SYSCALL_NUMBERS - 1)];
	read_syscall_arguments(arguments, thread->registers);
	sample->sample.class = waits_on_nothing(class, arguments) ? SYSCALL_SLEEP : class;
	sample->sample.file = arguments[0];
}

SEC("perf_event")
int cpu_sample(struct registers *ctx)
{
	struct {
		struct event event;
		__u64 frames[EVENT_KERNEL_FRAMES];
	} record;
	struct thread_state *thread = watched(current_tid());
	const struct probe_config *settings = single_value(&config);
	__u64 address = ctx->ip, now;
	long size;

	if (!thread || !settings)
		return 0;
	now = clock_ns();
	notice_running(ctx, thread, now);
	if (is_polling(thread))
		return 0;
	event_begin(&record.event, EVENT_SAMPLE, now);
	record.event.sample.syscalls = thread->syscalls;
	record.event.sample.switches = thread->switches;
	thread->syscalls = thread->switches = 0;
	bpf_perf_event_output(ctx, &native_stacks, BPF_F_CURRENT_CPU, &record.event,
			      sizeof(record.event));
	if ((__s64)address >= 0) {
		record.event.sample.address = address;
		emit(ctx, &record.event, sizeof(record.event));
	} else {
		if (settings->syscalls_since_ns == SYSCALLS_OFF)
			note_saved_syscall(&record.event, thread, settings);
		size = bpf_get_stack(ctx, record.frames, sizeof(record.frames), 0);
		record.event.data_size = size > 0 ? size : 0;
		bpf_get_stack(ctx, &record.event.sample.address, sizeof(address), BPF_F_USER_STACK);
		emit(ctx, &record.event, sizeof(record));
	}
	python_observe(ctx, PYTHON_AT_SAMPLE, now, now);
	return 0;
}
