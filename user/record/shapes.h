/* Gives each kernel that a thread sends the tensors of the operator that it is in. */
#pragma once

#include "analysis/support/map.h"
#include "bpf/events.h"

/* A zeroed one is new. */
struct shapes {
	struct map calls; /* tid -> struct shaped_call * */
	struct map generated; /* executor -> struct draft * */
	struct map descriptions; /* of aclop -> struct tensor * */
	struct map cached; /* a hash of an entry and an index -> the kernel's id */
	struct map texts; /* the address of a constant -> its text's id */
	uint64_t read, refused; /* calls */
};

struct recorder;
struct process;

/* Takes an EVENT_EXECUTOR or an EVENT_ARGUMENT. */
void shapes_take(struct recorder *recorder, struct process *process, const struct event *event,
		 const void *data);
/* The thread has sent the kernel that is last in the deep log. */
void shapes_sent(struct recorder *recorder, struct process *process, uint32_t tid);
/* Its operator has returned. */
void shapes_end_call(struct recorder *recorder, struct process *process, uint32_t tid);
/* Says what could not be read. */
void shapes_conclude(struct recorder *recorder, struct process *process);
void shapes_free(struct shapes *shapes);
