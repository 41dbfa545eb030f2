#include <stdio.h>

#include "user/process/descriptors.h"
#include "user/process/memory.h"
#include "user/record/state.h"

/* A library may be unloaded, and another put in its place. */
#define NAMES_KEPT_NS (200 * NS_PER_MS)

#define MEMORY_OF(process) (&(struct memory){ memory_read_process, &(process)->pid })

static void forget_names(struct late_reads *reads)
{
	MAP_FOR(slot, reads->names)
		free(map_pointer(&reads->names, slot->key));
	map_free(&reads->names);
}

/* An aclop's type may lie in a buffer that its thread has since filled with the next one's. */
static void read_type(struct recorder *recorder, struct process *process, const struct event *call,
		      char *out)
{
	struct thread_state thread;

	memory_identifier(MEMORY_OF(process), call->unread.address, out, EVENT_NAME_SIZE);
	if (programs_thread_state(recorder->programs, (pid_t)call->tid, &thread) &&
	    thread.type_address == call->unread.address && thread.type_ns > call->time_ns)
		out[0] = '\0';
}

/* An aclnn operator's name is a constant. */
static void read_constant_name(struct recorder *recorder, struct process *process,
			       const struct event *call, char *out)
{
	struct late_reads *reads = &process->late_reads;
	char *known;

	if (call->time_ns > reads->names_ns + NAMES_KEPT_NS) {
		forget_names(reads);
		reads->names_ns = call->time_ns;
	}
	known = map_pointer(&reads->names, call->unread.address);
	if (known) {
		snprintf(out, EVENT_NAME_SIZE, "%s", known);
		return;
	}
	memory_identifier(MEMORY_OF(process), call->unread.address, out, EVENT_NAME_SIZE);
	known = strdup(out);
	if (!known || map_set(&reads->names, call->unread.address, (uintptr_t)known)) {
		free(known);
		journal_check(&recorder->journal, -ENOMEM);
	}
}

int late_reads_saw_close(struct late_reads *reads, const struct event *close)
{
	return map_set(&reads->closes, close->file.fd,
		       MAX(close->time_ns, map_get(&reads->closes, close->file.fd)));
}

/* A path's buffer is soon reused. The descriptor tells the same, unless it has been closed. */
static void read_path(const struct process *process, const struct event *open, char *out)
{
	char name[DESCRIPTOR_NAME_SIZE];

	if (map_get(&process->late_reads.closes, open->file.fd) < open->time_ns &&
	    descriptor_describe(process->pid, (int)open->file.fd, name) != FILE_UNKNOWN)
		snprintf(out, EVENT_PATH_SIZE + 1, "%.*s", EVENT_PATH_SIZE, name);
}

void late_read_text(struct recorder *recorder, struct process *process, const struct event *event,
		    char out[EVENT_PATH_SIZE + 1])
{
	out[0] = '\0';
	if (event->kind == EVENT_OPERATOR_CALL && event->operator_call.moment == OPERATOR_SINGLE)
		read_type(recorder, process, event, out);
	else if (event->kind == EVENT_OPERATOR_CALL)
		read_constant_name(recorder, process, event, out);
	else if (event->kind == EVENT_FILE_OPEN)
		read_path(process, event, out);
	else if (programs_read_user_memory(recorder->programs))
		/* It is on a page that the job has not touched, and so a constant. */
		memory_text(MEMORY_OF(process), event->unread.address, out, EVENT_NAME_SIZE);
	else
		journal_note(
			&recorder->journal, process->pid,
			"On this kernel and CPU, a mark's text can be read only from the stack, so "
			"some marks have none. Linux 5.5 reads them all.");
}

void late_read_poll(struct recorder *recorder, struct process *process, const struct event *poll)
{
	uint32_t fd;

	if (memory_read_process(&process->pid, poll->unread.address, &fd, sizeof(fd)))
		fd = NO_FD;
	journal_check(&recorder->journal, map_set(&process->late_reads.polls, poll->tid,
						  key_pair(monotonic_ns() / NS_PER_US, fd)));
}

uint32_t late_polled_fd(struct process *process, const struct event *wait)
{
	const uint64_t *poll = map_find(&process->late_reads.polls, wait->tid);
	uint32_t fd = poll ? (uint32_t)*poll : NO_FD;

	/* What was read after the thread went on may be anything. */
	if (poll && (int32_t)(wait->time_ns / NS_PER_US - (*poll >> 32)) < 0)
		fd = NO_FD;
	map_remove(&process->late_reads.polls, wait->tid);
	return fd;
}

void late_reads_free(struct late_reads *reads)
{
	forget_names(reads);
	map_free(&reads->closes);
	map_free(&reads->polls);
}
