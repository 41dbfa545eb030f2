/* Finds who asked for each operator, though another thread may launch it much later. */
#pragma once

#include "analysis/support/map.h"
#include "analysis/support/vec.h"
#include "bpf/events.h"

struct origin {
	uint32_t stack;
	uint32_t module; /* 1 + its index in `modules`, or 0 */
	uint32_t queued_us;
	uint64_t asked_ns; /* where MindSpore's tasks carry it along; else 0 */
	uint64_t made_ns; /* when it was handed on after its tensors were made */
	uint8_t phase;
};

/* An operator, as the framework was asked for it or as CANN was. */
struct logged_call {
	uint64_t time_ns;
	uint32_t name;
	uint32_t earlier; /* 1 + the allocation before that awaits the same operator, or 0 */
	struct origin origin;
};

typedef VEC(struct logged_call) call_log;

/* A zeroed one is new. */
struct callers {
	call_log enqueues, calls, allocations;
	struct map tasks; /* in MindSpore's queues -> struct origin * */
	struct map names; /* `made_ns` -> the operator that came of it */
	struct map threads; /* tid -> struct calling_thread * */
	VEC(struct seen_module) modules;
	struct map module_by_key;
	struct map numbers, counts; /* of each instance, and the last of each class */
};

struct recorder;
struct process;

void callers_enqueued(struct recorder *recorder, struct process *process, const struct event *event,
		      const char *name);
/* Takes an EXECUTOR_PUSHED or an EXECUTOR_TAKEN. */
void callers_handed_over(struct recorder *recorder, struct process *process,
			 const struct event *event);
/* Returns 1 + its index in `allocations`, or 0. It gets the name of the operator that follows. */
uint32_t callers_allocated(struct recorder *recorder, struct process *process,
			   const struct event *event);
/* Takes the stack of any of these or of a call, whose `frame` is set. */
void callers_take_stack(struct recorder *recorder, struct process *process,
			const struct event *event, const void *data);
/* `name` is 0 where the thread's operator returns. */
void callers_called(struct recorder *recorder, struct process *process, const struct event *event,
		    uint32_t name);
/* 1 + the index in `calls` of the one that a sending thread is in, or 0. */
uint32_t callers_current(struct recorder *recorder, struct process *process, uint32_t tid);
/* Gives the calls from `first` up to `end` the origins of their enqueues. */
int callers_link(struct callers *callers, size_t first, size_t end, size_t steps);
/* The id of a module's frames. Instances are numbered in the order in which this is asked. */
uint32_t callers_store_module(struct recorder *recorder, struct process *process, uint32_t module);
void callers_free(struct callers *callers);
