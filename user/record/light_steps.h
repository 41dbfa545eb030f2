/* Learns the steps of a job in its bursts, follows them in between, and stores them. */
#pragma once

#include "analysis/steps/light/follower.h"
#include "analysis/steps/stepper.h"
#include "analysis/trace/compact.h"

/* Of one job. A zeroed one is not yet learning. */
struct light_steps {
	struct job *job; /* in `step_trace.trace`; NULL while it gets no history */
	struct stepper *stepper; /* while the steps are sought afresh */
	struct step_follower follower;
	interval_list probed; /* the last steps of this burst */
	uint64_t burst_ns; /* when it began; 0 between bursts */
	uint64_t sought_ns, seeking_ns; /* since when; and how long that took the last time */
	double cost_before_ns; /* the job's total when seeking began */
	uint64_t stored_ns; /* the end of the last step that was stored */
	enum step_source source;
	unsigned needs; /* the sources by which others would find these steps */
	bool stores;
};

/* What all jobs' steps are learnt from. */
struct step_trace {
	struct trace *trace;
	struct event_sink next;
	struct compaction compaction;
	uint64_t forgotten_ns;
};

struct recorder;
struct process;

/* An event_sink's function, for the recorder's journal. */
int light_steps_take(void *context, const struct event *event, const void *data);
/* Does nothing during one. */
void light_steps_begin_burst(struct recorder *recorder, struct process *process);
void light_steps_poll(struct recorder *recorder, struct process *process);
/* Whether this burst has taught all that it will. */
bool light_steps_are_learnt(const struct recorder *recorder, const struct process *process);
void light_steps_end_burst(struct recorder *recorder, struct process *process, unsigned resting);
/* Since the last burst. */
bool light_steps_have_changed(const struct light_steps *steps);
/* How long the next one must be. */
uint64_t light_steps_burst_ns(const struct light_steps *steps);
void light_steps_stop(struct light_steps *steps);
void light_steps_forget(struct recorder *recorder);
/* When a job has ended. */
void light_steps_drop(struct recorder *recorder, struct process *process);
