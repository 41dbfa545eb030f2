/* Estimates what the probes cost a job, from the events that they give. A zeroed one is new. */
#pragma once

#include "analysis/capture/sink.h"

enum cost {
	COST_SENDS,
	COST_NAMES,
	COST_SYSCALLS,
	/* From here on, they may stay on between bursts. */
	COST_TIMED,
	COST_CALLS,
	COST_MARKS,
	COST_SYNCS,
	COST_FIXED,
	COSTS
};

struct overhead {
	double fresh_ns[COSTS]; /* since the last update */
	uint64_t fresh_sends;
	/* Of the last second or so at the full depth. */
	double recent_ns[COSTS], recent_length_ns;
	/* Of the whole recording, and of its parts at each depth. */
	double total_ns, launching_ns, full_length_ns, light_ns, light_length_ns;
	uint64_t sends;
	double stored_send_ns;
	uint64_t updated_ns, short_calls;
	bool has_dear_sends;
};

struct recorder;
struct process;

/* What the time since the last update was, and what it cost. */
struct spending {
	double length_ns, cost_ns;
};

void overhead_count(struct recorder *recorder, struct process *process, const struct event *event);
struct spending overhead_update(struct recorder *recorder, struct process *process);
/* As a share of the job's time at the full depth, lately; 0 until that is known. */
double overhead_share(const struct overhead *overhead, enum cost cost);
double overhead_full_share(const struct process *process);
/* How often the CPUs can be sampled, beside what the jobs' probes cost already. */
unsigned overhead_sample_hz(const struct recorder *recorder);
void overhead_store(struct recorder *recorder, struct process *process);
/* When the deep probes go, what a launch cost with them says nothing of the rest. */
void overhead_forget_launches(struct overhead *overhead);
