/*
 * A peer is a process outside the job that the job waits for, directly or in turn. It is watched
 * from when it first shows in such a chain, so that it has causes and stacks of its own.
 */
#pragma once

#include "bpf/events.h"
#include "user/process/maps.h"
#include "user/process/proc_files.h"

struct process;
struct recorder;

#define PEER_LINK_SIZE 48

/* A spinning thread has no waker, so all processes are asked whether they share what it polls. */
struct peer_search {
	pid_list left; /* the likeliest last */
	struct maps shared_memory;
	char link[PEER_LINK_SIZE]; /* of the other end of the polled socket or pipe, or "" */
	uint64_t next_ns, rest_ns;
	unsigned found;
};

/* Take an EVENT_OFF_CPU whose file has been described, and an EVENT_YIELDS whose file has not. */
void peers_saw_wait(struct recorder *recorder, struct process *process, const struct event *wait);
void peers_saw_spin(struct recorder *recorder, struct process *process, const struct event *spin);
/* Takes the first thread of a process that a peer has started. */
void peers_saw_child(struct recorder *recorder, struct process *child);
/* Goes on with the searches, for a moment. */
void peers_search(struct recorder *recorder);
void peer_search_free(struct peer_search *search);
