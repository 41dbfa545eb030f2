/* Keeps the set of watched threads: whatever a watched thread starts is watched too. */
#pragma once

#include "bpf/scheduler.bpf.h"
#include "bpf/sends.bpf.h"

#define CLONE_A_THREAD 0x10000

INLINE void watch(const struct event *event, bool waits_for_cpu)
{
	struct thread_state thread = { .pid = event->pid };

	if (waits_for_cpu) {
		thread.preempted = 1;
		thread.out_ns = event->time_ns;
	}
	if (bpf_map_update_elem(&threads, &event->tid, &thread, BPF_ANY))
		count_loss(event->time_ns, event->time_ns);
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
	watch(&event, true);
	emit(ctx, &event, sizeof(event));
	return PASS_ON;
}

SEC("raw_tp/sched_process_exec")
int task_exec(struct bpf_raw_tracepoint_args *ctx)
{
	/* Whichever thread calls exec takes over the id of the first. */
	__u32 old_tid = ctx->args[1];
	struct {
		struct event event;
		char name[EVENT_COMM_SIZE];
	} record;

	if (!watched(old_tid))
		return 0;
	bpf_map_delete_elem(&threads, &old_tid);
	event_begin(&record.event, EVENT_TASK_EXEC, clock_ns());
	watch(&record.event, false);
	/* A short command is gone before the recorder could ask for its name. */
	record.event.data_size = sizeof(record.name);
	bpf_get_current_comm(record.name, sizeof(record.name));
	emit(ctx, &record.event, sizeof(record));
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
