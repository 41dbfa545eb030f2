#include "user/python/process.h"
#include "user/record/state.h"

/* A thread that starts while we list the others may be missed by both us and the probes. */
#define MAX_LISTINGS 4

struct process *process_find(struct recorder *recorder, pid_t pid)
{
	if (!recorder->recent_process || recorder->recent_process->pid != pid)
		recorder->recent_process = map_pointer(&recorder->process_by_pid, pid);
	return recorder->recent_process;
}

static struct process *process_add(struct recorder *recorder, pid_t pid)
{
	struct process *process = calloc(1, sizeof(*process)), *old = process_find(recorder, pid);

	if (!process || VEC_PUSH(recorder->processes, process)) {
		free(process);
		journal_check(&recorder->journal, -ENOMEM);
		return NULL;
	}
	/* The pid has been given to a new process. */
	if (old && !old->gone_ns) {
		old->gone_ns = monotonic_ns();
		journal_check(&recorder->journal, queue_sampler_remove(recorder->sampler, pid));
	}
	process->pid = process->placement.pid = pid;
	process->start_time = process_start_time(pid);
	if (recorder->programs) {
		programs_rearm(recorder->programs, pid);
		process->python = python_process_new(pid, recorder->programs, &recorder->journal);
	}
	recorder->recent_process = NULL;
	journal_check(&recorder->journal,
		      map_set(&recorder->process_by_pid, pid, (uintptr_t)process));
	return process;
}

/* Returns whether any was new. */
static bool watch_threads(struct recorder *recorder, pid_t pid)
{
	pid_list tids = { 0 };
	bool found_new = false;

	list_numbers(&tids, "/proc/%d/task", pid);
	VEC_FOR(tid, tids) {
		struct process_status status;
		int err = programs_watch(recorder->programs, pid, *tid);

		if (err && err != -EEXIST)
			journal_warning(&recorder->journal, 0,
					"There are more threads than can be watched, so some are "
					"left out; record fewer jobs at a time.");
		if (err)
			continue;
		/* If it has just ended, the probes would watch whoever gets its id. */
		if (process_status_read(*tid, &status) || status.is_exiting) {
			programs_unwatch(recorder->programs, *tid);
			continue;
		}
		found_new = true;
		thread_introduce(recorder, *tid, pid, true, status.name);
	}
	VEC_FREE(tids);
	return found_new;
}

static struct process *watch(struct recorder *recorder, pid_t pid, bool is_peer)
{
	struct process *process = process_find(recorder, pid);
	struct process_status status;

	if (process_status_read(pid, &status) || status.ended)
		return NULL;
	if (process && !process->gone_ns && process->start_time == status.start_time)
		return process;
	process = process_add(recorder, pid);
	if (!process)
		return NULL;
	process->is_outlived = status.is_exiting;
	process->is_peer = is_peer;
	if (is_peer)
		process->attached_ns = monotonic_ns();
	for (int i = 0; recorder->programs && i < MAX_LISTINGS && watch_threads(recorder, pid); i++)
		;
	return process;
}

struct process *process_watch(struct recorder *recorder, pid_t pid)
{
	return watch(recorder, pid, false);
}

struct process *process_watch_peer(struct recorder *recorder, pid_t pid)
{
	return watch(recorder, pid, true);
}

static bool has_peer_parent(struct recorder *recorder, const struct event *event, bool is_new)
{
	struct process_status status = { .parent = (pid_t)event->task.parent_pid };
	const struct process *parent =
		is_new || process_status_read((pid_t)event->pid, &status) == 0
			? process_find(recorder, status.parent)
			: NULL;

	return parent && parent->is_peer;
}

static void notice_send(struct recorder *recorder, struct process *process,
			const struct event *event)
{
	uint32_t queue = (uint32_t)event->send.device << 16 | event->send.queue;

	if (process->active_queues.count && queue == process->last_queue)
		return;
	process->last_queue = queue;
	journal_check(&recorder->journal, map_set(&process->active_queues, queue, 1));
}

static void notice_exit(struct process *process, const struct event *event)
{
	pid_t tid = (pid_t)event->tid;

	process->is_ending |= tid == process->pid || process->is_outlived;
	if (tid != process->pid && tid != process->placement.thread)
		return;
	/* A thread that calls exec outlives the first too, and then takes over its id. */
	if (!process_live_thread(process->pid))
		return;
	process->is_outlived = true;
	if (tid == process->placement.thread) {
		process->placement.is_orphaned = process->needs_look = true;
		process->orphaned_ns = event->time_ns;
	}
}

void process_amend_exit(struct recorder *recorder, struct event *event)
{
	struct process *process = process_find(recorder, (pid_t)event->pid);

	if (process && process->is_outlived && event->tid == event->pid)
		event->pid = 0;
}

void process_store_end(struct recorder *recorder, struct process *process)
{
	struct event event = { .kind = EVENT_TASK_EXIT, .pid = process->pid, .tid = process->pid };

	if (process->gone_ns && process->is_outlived && recorder->programs)
		journal_add(&recorder->journal, &event, NULL);
}

void process_notice(struct recorder *recorder, const struct event *event)
{
	struct process *process = process_find(recorder, (pid_t)event->pid);
	bool is_new = event->kind == EVENT_TASK_NEW && event->pid == event->tid;

	/* Another CPU's buffer may have shown the child at work before this one shows its birth. */
	if (!process || (is_new && process->gone_ns)) {
		process = process_add(recorder, (pid_t)event->pid);
		if (!process)
			return;
		process->is_target = true;
		if (has_peer_parent(recorder, event, is_new))
			peers_saw_child(recorder, process);
	}
	if (event->kind == EVENT_SEND)
		notice_send(recorder, process, event);
	else if (event->kind == EVENT_FILE_CLOSE)
		journal_check(&recorder->journal,
			      late_reads_saw_close(&process->late_reads, event));
	else if (event->kind == EVENT_TASK_EXIT)
		notice_exit(process, event);
	else if (event->kind != EVENT_TASK_NEW)
		process->needs_look = true;
	if (event->kind == EVENT_CODE_MAPPED && !process->arming.mapped_ns)
		process->arming.mapped_ns = event->time_ns;
	if (event->kind == EVENT_TASK_EXEC && process->placement.thread)
		process->placement.thread = process->pid;
}

static void check_alive(struct recorder *recorder, struct process *process)
{
	struct process_status status;

	if (process->gone_ns || (process_status_read(process->pid, &status) == 0 && !status.ended &&
				 status.start_time == process->start_time))
		return;
	process->gone_ns = monotonic_ns();
	/* The sampler goes by pid, which may soon be another's. */
	if (process->is_job)
		journal_check(&recorder->journal,
			      queue_sampler_remove(recorder->sampler, process->pid));
}

void processes_update(struct recorder *recorder)
{
	/* Examining one may add others. */
	for (size_t i = 0; i < recorder->processes.count; i++) {
		struct process *process = recorder->processes.items[i];

		if (process->is_ending)
			check_alive(recorder, process);
		if (process->needs_look && !process->gone_ns)
			process_examine(recorder, process);
		if (process->python && !process->gone_ns)
			python_process_poll(process->python);
		if (!process->is_job)
			continue;
		MAP_FOR(slot, process->active_queues)
			journal_check(&recorder->journal,
				      queue_sampler_saw_send(recorder->sampler, process->pid,
							     slot->key >> 16, (uint16_t)slot->key));
		map_free(&process->active_queues);
		if (!process->gone_ns) {
			naming_update(recorder, process);
			job_poll_quotas(recorder, process);
			freezes_poll(&process->freezes);
			framework_poll(recorder, process);
			datasets_poll(recorder, process);
		}
	}
	peers_search(recorder);
}

static void retire(struct recorder *recorder, struct process *process)
{
	if (process_find(recorder, process->pid) == process) {
		if (process->is_job)
			job_end(recorder, process);
		process_store_end(recorder, process);
		map_remove(&recorder->process_by_pid, process->pid);
		symbolizer_forget(recorder->symbolizer, process->pid);
		light_steps_drop(recorder, process);
		if (process->budget.is_rationed)
			programs_rearm(recorder->programs, process->pid);
	}
	recorder->status.submissions += process->submissions;
	recorder->recent_process = NULL;
	process_free(process);
}

static void check_probes(struct process *process)
{
	struct placement *placement = &process->placement;
	pid_t live = placement->thread && !process->gone_ns ? process_live_thread(process->pid) : 0;

	/* The event of its exit may have been lost. */
	if (live && live != placement->thread && !placement->is_orphaned) {
		placement->is_orphaned = true;
		process->orphaned_ns = monotonic_ns();
	}
	process->needs_look |= placement->is_stalled || placement->is_orphaned;
}

/* Without the system call tracepoints, nothing tells of a library that is loaded. */
static void check_code(struct process *process)
{
	char status[4096];
	const char *line;
	uint64_t code_kb;

	read_text_file(status, sizeof(status), "/proc/%d/status", process->pid);
	line = strstr(status, "\nVmLib:");
	code_kb = line ? strtoull(line + strlen("\nVmLib:"), NULL, 10) : 0;
	process->needs_look |= code_kb != process->code_kb;
	process->code_kb = code_kb;
}

void processes_reap(struct recorder *recorder)
{
	size_t kept = 0;

	VEC_FOR(item, recorder->processes) {
		struct process *process = *item;

		check_alive(recorder, process);
		check_probes(process);
		if (!process->gone_ns && bursts_lack_syscalls(recorder, recorder->journal.now_ns))
			check_code(process);
		if (process->gone_ns && process->gone_ns < recorder->journal.now_ns)
			retire(recorder, process);
		else
			recorder->processes.items[kept++] = process;
	}
	recorder->processes.count = kept;
}

void process_free(struct process *process)
{
	placement_free(&process->placement);
	light_steps_stop(&process->steps);
	light_waits_free(&process->light_waits);
	naming_free(&process->naming);
	deep_free(&process->deep);
	datasets_free(&process->datasets);
	marks_free(&process->marks);
	map_free(&process->groups);
	kernels_free(&process->kernels);
	graphs_free(&process->graphs);
	late_reads_free(&process->late_reads);
	VEC_FREE(process->last_sends);
	python_process_free(process->python);
	files_free(process);
	identity_free(&process->identity);
	peer_search_free(&process->peer_search);
	map_free(&process->active_queues);
	map_free(&process->queue_positions);
	VEC_FOR(quota, process->quotas)
		quota_group_free(&quota->group);
	VEC_FREE(process->quotas);
	freezes_free(&process->freezes);
	free(process);
}
