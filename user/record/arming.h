/* Which of a job's probes are live. Each change is stored as coverage. A zeroed one is new. */
#pragma once

#include "user/probes/placement.h"

struct arming {
	unsigned shed; /* sources that went for their cost, and so for good */
	unsigned missing; /* those for which no probe could be placed yet */
	uint64_t mapped_ns; /* code has waited for its probes since then; 0 if none does */
	size_t probes[PLACEMENT_GROUPS]; /* the most that each group has had */
};

struct recorder;
struct process;

/* Stores what a new job is not observed by, and why. */
void arming_begin(struct recorder *recorder, struct process *process);
/* After probes were placed. `were_moved`: they are the same, for another thread. */
void arming_update(struct recorder *recorder, struct process *process, bool were_moved);
/* Removes a source's probes, and ends the calls that are in flight. */
void arming_shed(struct recorder *recorder, struct process *process, enum event_source source);
