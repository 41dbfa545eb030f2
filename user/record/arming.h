/* Which of a job's probes are live. Each change is stored as coverage. A zeroed one is new. */
#pragma once

#include "analysis/support/intervals.h"
#include "user/probes/placement.h"

struct arming {
	unsigned resting; /* the sources that were off during `rest` */
	struct interval rest; /* the last time between two bursts; to UINT64_MAX while it lasts */
	unsigned missing; /* sources for which no probe could be placed yet */
	uint64_t mapped_ns; /* code has waited for its probes since then; 0 if none does */
	size_t probes[PLACEMENT_GROUPS]; /* the most that each group has had */
};

struct recorder;
struct process;

/* Stores what a new job is not observed by, and why. */
void arming_begin(struct recorder *recorder, struct process *process);
/* After probes were placed. `were_moved`: they are the same, for another thread. */
void arming_update(struct recorder *recorder, struct process *process, bool were_moved);
/* Removes these sources' probes until the next burst, and ends the calls that are in flight. */
void arming_rest(struct recorder *recorder, struct process *process, unsigned sources);
void arming_resume(struct recorder *recorder, struct process *process);
/* Probes go and come one by one, and what they give meanwhile does not count. */
bool arming_rests(const struct process *process, enum event_source source, uint64_t time_ns);
/* Stores whether its system calls are traced. */
void arming_store_syscalls(struct recorder *recorder, struct process *process);
