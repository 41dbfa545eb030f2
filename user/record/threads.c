/* Stores who each thread is. */
#include <stdio.h>

#include "user/record/state.h"

#define FIRST_CHECK_NS (20 * NS_PER_MS)
#define LAST_CHECK_NS (5 * NS_PER_S)
/* Less than a live trace holds, so a thread that it has dropped is always introduced anew. */
#define UNMENTIONED_NS (2 * NS_PER_S)
#define AFFINITY_LINE "\nCpus_allowed_list:\t"

static void store(struct recorder *recorder, pid_t tid, const struct known_thread *thread,
		  const char *name)
{
	struct event event = { .kind = EVENT_THREAD, .tid = tid, .pid = thread->pid };
	const struct process *process = process_find(recorder, thread->pid);
	struct process_status status;

	if (thread->pid && process_status_read(thread->pid, &status) == 0) {
		event.thread.parent_pid = status.parent;
		event.thread.flags = status.kernel ? THREAD_OF_KERNEL : 0;
		/* By now, one that is short-lived may have called exec. */
		if (thread->pid == tid)
			snprintf(status.name, sizeof(status.name), "%s", name);
		if (process)
			process_complete_name(thread->pid, status.name);
		name = status.name;
	} else if (thread->pid && thread->pid != tid) {
		name = "";
	}
	if (process && process->is_peer && thread->watched) {
		event.thread.flags |= THREAD_OF_PEER;
		event.thread.since_ns = process->attached_ns;
	}
	event.thread.name = thread->name;
	event.thread.process_name = journal_text(&recorder->journal, name);
	event.thread.watched = thread->watched;
	journal_add(&recorder->journal, &event, NULL);
}

static void store_affinity(struct recorder *recorder, pid_t pid, pid_t tid)
{
	const struct process *process = process_find(recorder, pid);
	char name[32], status[8192];
	const char *cpus;

	if (!process || !process->is_job || (tid != pid && tid != process->submitter))
		return;
	read_text_file(status, sizeof(status), "/proc/%d/task/%d/status", pid, tid);
	cpus = strstr(status, AFFINITY_LINE);
	if (!cpus)
		return;
	cpus += strlen(AFFINITY_LINE);
	snprintf(name, sizeof(name), PROPERTY_AFFINITY_PREFIX "%d", tid);
	journal_property(&recorder->journal, pid, name, "%.*s", (int)strcspn(cpus, "\n"), cpus);
}

/* `pid` is 0 and `name` is NULL where the caller does not know them. */
void thread_introduce(struct recorder *recorder, pid_t tid, pid_t pid, bool watched,
		      const char *name)
{
	struct known_thread *thread = tid ? map_pointer(&recorder->thread_by_tid, tid) : NULL,
			    before;
	struct journal *journal = &recorder->journal;
	struct process_status status;

	if (thread)
		thread->mentioned_ns = journal->now_ns;
	if (!tid || (thread && journal->now_ns < thread->check_ns &&
		     (thread->watched || !watched) && (thread->name || !name)))
		return;
	if (!thread) {
		thread = calloc(1, sizeof(*thread));
		if (!thread || map_set(&recorder->thread_by_tid, tid, (uintptr_t)thread)) {
			free(thread);
			journal_check(journal, -ENOMEM);
			return;
		}
	}
	thread->mentioned_ns = journal->now_ns;
	before = *thread;
	if (!name)
		name = process_status_read(tid, &status) ? "" : status.name;
	/* A stranger's id may have passed to another. */
	if (!pid && !thread->watched)
		pid = process_of_thread(tid);
	thread->pid = pid ? pid : thread->pid;
	thread->name = *name ? journal_text(journal, name) : thread->name;
	thread->watched |= watched;
	thread->check_interval_ns =
		MIN(MAX(2 * thread->check_interval_ns, FIRST_CHECK_NS), LAST_CHECK_NS);
	thread->check_ns = journal->now_ns + thread->check_interval_ns;
	if (thread->name != before.name || thread->pid != before.pid ||
	    thread->watched != before.watched)
		store(recorder, tid, thread, name);
	if (thread->watched)
		store_affinity(recorder, thread->pid, tid);
}

void thread_forget(struct recorder *recorder, pid_t tid)
{
	free(map_pointer(&recorder->thread_by_tid, tid));
	map_remove(&recorder->thread_by_tid, tid);
}

/* Nothing tells us when a thread that is not watched ends, and another's exit may be lost. */
void threads_prune(struct recorder *recorder)
{
	pid_list strangers = { 0 };

	MAP_FOR(slot, recorder->thread_by_tid) {
		const struct known_thread *thread =
			map_pointer(&recorder->thread_by_tid, slot->key);

		if (thread->mentioned_ns + UNMENTIONED_NS < recorder->journal.now_ns &&
		    (!thread->watched || !process_find(recorder, thread->pid)))
			journal_check(&recorder->journal, VEC_PUSH(strangers, (pid_t)slot->key));
	}
	VEC_FOR(tid, strangers)
		thread_forget(recorder, *tid);
	VEC_FREE(strangers);
}

void threads_free(struct recorder *recorder)
{
	MAP_FOR(slot, recorder->thread_by_tid)
		free(map_pointer(&recorder->thread_by_tid, slot->key));
	map_free(&recorder->thread_by_tid);
}
