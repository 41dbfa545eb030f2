/* Follows each tensor that a job's allocator hands out or takes back in the deep steps. */
#pragma once

#include "analysis/support/intervals.h"
#include "analysis/support/map.h"
#include "bpf/events.h"

struct logged_tensor {
	uint64_t bytes;
	struct tensor_life life;
	uint32_t call; /* see callers_allocated() */
	bool is_workspace;
};

/* A zeroed one is new. */
struct tensor_log {
	VEC(struct logged_tensor) tensors;
	struct map by_address; /* -> 1 + its index, until its block can be used again */
	struct map asked; /* by thread: MindSpore's total before the allocation under way */
	uint64_t since_ns; /* until then, a tensor's birth may be seen and its free missed */
	bool has_gaps;
};

struct recorder;
struct process;

/* Takes an EVENT_ALLOCATION. */
void tensors_take(struct recorder *recorder, struct process *process, const struct event *event,
		  const void *data);
void tensors_store(struct recorder *recorder, struct process *process, const interval_list *steps);
void tensor_log_free(struct tensor_log *log);
