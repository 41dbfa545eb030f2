/*
 * The device's time by kind of task: one kernel on one set of tensors. A kind's mean is the time
 * for which it was seen at a head, over how often it passed one. See docs/method.md.
 */
#pragma once

#include "analysis/counters/task_times.h"
#include "analysis/device/heads.h"

enum device_class {
	CLASS_KERNEL,
	CLASS_GRAPH, /* what is left of a replay beside the kernels that are known in it */
	CLASS_COPY,
	CLASS_COLLECTIVE,
	CLASS_WAIT, /* also signals and control tasks */
};

struct samples {
	double sampled_ns, passes;
	double all_ns, cell_ns; /* of the time that they were drawn from, and for each of them */
};

struct task_kind {
	uint64_t key; /* the same in every trace of one recording */
	uint32_t op; /* in job.ops */
	uint32_t name; /* of its operator, where that is better known than the op's */
	uint32_t kernel; /* for job_kernel() */
	uint64_t graph; /* that it replays or, with a `kernel`, is part of */
	enum device_class class;
	bool has_changing_shapes; /* its kernel's are those of one step */
	uint64_t seen, seen_in_steps; /* the latter by kinds_add_step() */
	struct samples samples, in_steps;
	uint64_t timed, timed_ns, longest_ns; /* by the task log */
	/* From kinds_finish() on. */
	double count, mean_ns; /* NAN: unknown */
	double flops; /* of one; likewise */
	uint32_t first_part, parts; /* of a replay, in `graph_parts` */
};

/* How long a graph's own queue was seen with its head at one task. */
struct graph_head {
	uint64_t graph;
	uint16_t queue; /* its id */
	uint16_t head, tail;
	double sampled_ns;
};

/* What one of job.launches stood for. */
struct launch_total {
	uint32_t kind;
	uint64_t seen;
	double gap_ns, starved_ns; /* of the launch path, before its tasks */
};

/* A zeroed one is empty. */
struct kinds {
	const struct job *job;
	VEC(struct task_kind) list; /* the first are the ops themselves */
	struct map by_key;
	VEC(struct launch_total) launches; /* as job.launches */
	VEC(struct graph_head) graph_heads;
	struct map graph_head_by_key;
	VEC(uint32_t) graph_parts; /* kinds, in the order in which they run */
	VEC(uint32_t) last_step; /* the kinds of its tasks */
	struct state_times time;
	double state_shares[DEVICE_STATES];
	uint64_t steps_ns; /* of all that kinds_add_step() was given */
	double scale; /* from what was seen to all the time */
};

int kinds_begin(struct kinds *kinds, const struct job *job);
/* The tasks that were sent in `part`, which lies in the history at hand. */
int kinds_add(struct kinds *kinds, const struct heads *heads, struct interval part);
/* The same part of a step that was probed in full. */
void kinds_add_step(struct kinds *kinds, const struct heads *heads, struct interval part);
int kinds_keep_step(struct kinds *kinds, const struct heads *heads, struct interval step);
/* Once for each window. */
int kinds_add_window(struct kinds *kinds, const struct heads *heads,
		     const struct task_times *times);
/* `submissions` counts those between bursts too. `active_ns` is 0 if there were any. */
int kinds_finish(struct kinds *kinds, uint64_t submissions, uint64_t active_ns);
void kinds_free(struct kinds *kinds);

/* Only of a submission that was added. */
struct task_kind *task_kind_of(const struct kinds *kinds, const struct heads *heads,
			       const struct submission *sent);
/* Adds it unless one with its key is there. Returns its index, or -ENOMEM. */
int64_t kinds_intern(struct kinds *kinds, struct task_kind kind);
struct graph_head *kinds_graph_head(struct kinds *kinds, struct graph_head place);

const char *device_class_name(enum device_class class);
/* Of its operator. */
const char *kind_name(const struct job *job, const struct task_kind *kind,
		      char buffer[OP_NAME_SIZE]);
/* Its kernel's, or else its name. */
const char *kind_type(const struct job *job, const struct task_kind *kind,
		      char buffer[OP_NAME_SIZE]);
enum core_type kind_core(const struct job *job, const struct task_kind *kind);
/* 0: unknown. */
uint32_t kind_blocks(const struct job *job, const struct task_kind *kind);

/* With fewer samples than this, a time is too rough to give a rate. */
#define FIRM_SAMPLES 8

static inline bool kind_is_timed(const struct task_kind *kind)
{
	return kind->timed && 2 * kind->timed >= kind->seen;
}

/* How many samples its time rests on. */
static inline double kind_sample_count(const struct task_kind *kind)
{
	return kind_is_timed(kind) ? FIRM_SAMPLES
				   : kind->samples.sampled_ns / MAX(kind->samples.cell_ns, 1);
}
