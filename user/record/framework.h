/* What is read from a job's framework with no probe: its tensors' totals and its parallel mode. */
#pragma once

#include "user/frameworks/allocators.h"

/* A zeroed one is no framework. */
struct framework {
	memory_inspector *read_totals;
	struct allocator_place place;
	struct allocator_totals totals; /* as last stored */
	uint64_t polled_ns, stored_ns;
	bool is_mindspore;
};

struct recorder;
struct process;

void framework_find(struct process *process, const struct maps *maps);
void framework_poll(struct recorder *recorder, struct process *process);
/* At a job's start and at the recording's end. */
void framework_describe(struct recorder *recorder, struct process *process);
