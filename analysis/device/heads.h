/*
 * What the samples of the queues showed of each submission in the history at hand. The task at a
 * queue's head is the one that runs or waits, so each sample is one of a profile of the device.
 */
#pragma once

#include "analysis/trace/trace.h"

#define NO_SUBMISSION SIZE_MAX
/* Of what passed a head in a longer pause, nothing is learnt. */
#define LONGEST_CELL_NS (200 * NS_PER_MS)

/* What the device as a whole does. Where its queues differ, the last of these counts. Stored. */
enum device_state {
	DEVICE_IDLE,
	DEVICE_WAITING,
	DEVICE_COPYING,
	DEVICE_COMMUNICATING,
	DEVICE_UNSEEN, /* at a task whose submission is not known */
	DEVICE_COMPUTING,
	DEVICE_STATES
};

struct head_visit {
	float sampled_ns; /* at the head */
	uint32_t passes; /* of its entries, and of the earlier ones that it stands for */
	uint32_t finished_by; /* 1 + the first queue sample that showed so, or 0 */
	uint32_t place; /* 1 + its index in job.launches or, if no kernel, its replay's in job.calls
			 */
};

/* A graph's own queue, while the stream that replays it waits. */
struct graph_sample {
	uint32_t submission; /* that wait */
	const struct queue_sample *sample;
	float sampled_ns;
};

/* A sample stands for the time since the one before, its cell. */
struct state_times {
	double by_state_ns[DEVICE_STATES];
	double all_ns, squares; /* of the cells */
	uint64_t sweeps;
};

struct heads {
	const struct job *job;
	const interval_list *covered;
	struct interval extent;
	struct head_visit *tasks; /* as job.submissions */
	VEC(struct graph_sample) graphs;
	struct state_times time; /* within `covered` and `extent` */
	double fair_ns, late_ns; /* the time of a late sample is shared out like the rest */
	/* Of the sweep that is being read. */
	double usual_cell_ns;
	uint64_t swept_ns;
	size_t next_sample, replay;
	enum device_state state;
};

/*
 * Gives each submission its place, for sweeps_walk() to do the rest. `step_start_ns` is that of any
 * step in the extent, or 0. Free it in any case.
 */
int heads_prepare(struct heads *heads, const struct job *job, const interval_list *covered,
		  struct interval extent, uint64_t step_start_ns);
void heads_free(struct heads *heads);

/* For sweeps_walk(). */
void heads_add_sample(struct heads *heads, size_t task, uint64_t cell_ns);
int heads_end_sweep(struct heads *heads, const struct queue_sample *last);

static inline void heads_add_pass(struct heads *heads, size_t task,
				  const struct queue_sample *sample, uint64_t cell_ns)
{
	heads->tasks[task].passes += cell_ns <= LONGEST_CELL_NS;
	heads->tasks[task].finished_by = 1 + (sample - heads->job->queue_samples.items);
}

/* The launch in the deep steps that a submission is like, or NULL. */
static inline const struct deep_launch *heads_launch(const struct heads *heads,
						     const struct submission *sent)
{
	const struct job *job = heads->job;
	uint32_t place = heads->tasks ? heads->tasks[sent - job->submissions.items].place : 0;

	return place && sent->class == TASK_KERNEL ? &job->launches.items[place - 1] : NULL;
}

/* The graph that a submission waits for, or 0. */
static inline uint64_t heads_graph(const struct heads *heads, const struct submission *sent)
{
	const struct job *job = heads->job;
	uint32_t place = heads->tasks ? heads->tasks[sent - job->submissions.items].place : 0;

	return place && sent->class != TASK_KERNEL ? job->calls.items[place - 1].arguments[0] : 0;
}
