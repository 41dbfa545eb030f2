/* Keeps the set of watched threads: whatever a watched thread starts is watched too. */
#pragma once

#include "bpf/scheduler.bpf.h"
#include "bpf/sends.bpf.h"

#define CLONE_A_THREAD 0x10000

INLINE void watch(void *ctx, struct event *event, bool waits_for_cpu)
{
	struct thread_state thread = { .pid = event->pid };

	if (waits_for_cpu) {
		thread.preempted = 1;
		thread.out_ns = event->time_ns;
	}
	if (bpf_map_update_elem(&threads, &event->tid, &thread, BPF_ANY))
		count_loss(event->time_ns, event->time_ns);
	emit(ctx, event, sizeof(*event));
}

SEC("tracepoint")
int task_newtask(void *ctx)
{
	struct probe_config *settings = single_value(&config);
	struct event event;

	if (!settings || !watched(current_tid()))
		return PASS_ON;
	event_begin(&event, EVENT_TASK_NEW, clock_ns());
	event.task.parent_pid = event.pid;
	event.tid = read_field(ctx, settings->new_tid);
	if (!(read_field(ctx, settings->new_flags) & CLONE_A_THREAD))
		event.pid = event.tid;
	watch(ctx, &event, true);
	return PASS_ON;
}

SEC("raw_tp/sched_process_exec")
int task_exec(struct bpf_raw_tracepoint_args *ctx)
{
	/* Whichever thread calls exec takes over the id of the first. */
	__u32 old_tid = ctx->args[1];
	struct event event;

	if (!watched(old_tid))
		return 0;
	bpf_map_delete_elem(&threads, &old_tid);
	event_begin(&event, EVENT_TASK_EXEC, clock_ns());
	watch(ctx, &event, false);
	return 0;
}

SEC("raw_tp/sched_process_exit")
int task_exit(void *ctx)
{
	__u32 tid = current_tid();
	struct thread_state *thread = watched(tid);
	struct event event;

	if (!thread)
		return 0;
	event_begin(&event, EVENT_TASK_EXIT, clock_ns());
	end_retries(ctx, thread, event.time_ns);
	/* At once, as the id may be given to a stranger. */
	bpf_map_delete_elem(&threads, &tid);
	emit(ctx, &event, sizeof(event));
	return 0;
}
