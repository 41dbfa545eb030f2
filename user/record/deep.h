/*
 * The deep depth. A job that is asked for its shapes, callers or tensors has those probes from the
 * start, until a few of its steps are known. Their launches are stored, and stand for those of all
 * steps.
 */
#pragma once

#include "analysis/steps/stepper.h"
#include "user/record/callers.h"
#include "user/record/shapes.h"
#include "user/record/tensors.h"

struct logged_launch {
	uint64_t time_ns, address;
	uint32_t name, kernel;
	uint32_t call; /* see callers_current() */
	uint16_t blocks;
	uint8_t core;
};

/* Of one job. A zeroed one is off. */
struct deep {
	struct stepper *stepper; /* while it is on */
	VEC(struct logged_launch) launches;
	interval_list steps;
	struct shapes shapes;
	struct callers callers;
	struct tensor_log tensors;
	size_t wanted_steps;
};

struct recorder;
struct process;

static inline bool deep_is_on(const struct deep *deep)
{
	return deep->stepper;
}

void deep_begin(struct recorder *recorder, struct process *process);
/* Takes an event of the deep probes. */
void deep_take(struct recorder *recorder, struct process *process, const struct event *event,
	       const void *data);
/* From the name probes. `name` is 0 where the operator returns, or has none. */
void deep_saw_call(struct recorder *recorder, struct process *process, const struct event *call,
		   uint32_t name);
void deep_saw_kernel(struct recorder *recorder, struct process *process, const struct event *send,
		     uint32_t name);
void deep_saw_collective(struct process *process, const struct event *call);
/* What the threads were in the middle of is no longer known. */
void deep_saw_loss(struct deep *deep);
void deep_update(struct recorder *recorder, struct process *process);
/* Stores what it has learnt, and removes the probes. Does nothing unless it is on. */
void deep_end(struct recorder *recorder, struct process *process);
void deep_free(struct deep *deep);
