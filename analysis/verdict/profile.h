/*
 * Where each thread spends all of its time, starved or not. Waits are timed exactly. The rest of a
 * thread's time is shared equally among its CPU samples, which has no bias however it is cut up.
 */
#pragma once

#include "analysis/causes/threads.h"

struct stack_total {
	uint32_t thread, stack;
	uint32_t function; /* a text, for samples that have no stack */
	uint64_t samples;
	double ns; /* until the profile is finished, of its waits alone */
	double cpu_ns, starved_ns;
};

struct function_total {
	const char *name, *file; /* the trace's */
	enum frame_kind kind;
	bool is_own; /* as in struct function */
	uint32_t thread;
	double self_ns, total_ns, self_cpu_ns;
	double starved_ns; /* of the total */
};

/* What is left of a thread's time without the waits that have been counted. */
struct sampled_time {
	uint64_t samples, cpu_ns;
	uint64_t delayed_ns; /* waiting for a CPU, or too briefly to leave a stack */
};

/* A zeroed one is empty. It grows with the trace's directory, and not with its history. */
struct profile {
	VEC(struct stack_total) stacks;
	VEC(struct function_total) functions; /* once it is finished; most self time first */
	VEC(struct sampled_time) threads; /* as trace.threads */
	struct map positions;
	/* The longest wait so far that a backward thread ended. */
	uint32_t backward_stack;
	uint64_t backward_wait_ns;
};

struct findings;
struct moment;

/* `part` must be within the window at hand. */
int profile_add(struct profile *profile, const struct job_threads *threads, struct interval part);
int profile_add_starved(struct findings *findings, const struct moment *moment);
int profile_finish(struct profile *profile, const struct trace *trace);
void profile_free(struct profile *profile);
