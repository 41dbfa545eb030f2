/* A running job and its figures over the last seconds. It outlasts the feeds that show it. */
#pragma once

#include <sys/types.h>

#include "analysis/verdict/findings.h"
#include "user/monitor/pulse.h"

enum job_state {
	JOB_UNKNOWN,
	JOB_WORKING,
	JOB_IDLE,
	JOB_STUCK,
	JOB_STATES
};

const char *job_state_name(enum job_state state);

/* What is not known is NAN. */
struct job_figures {
	enum job_state state;
	enum progress_state progress; /* which `state` follows from */
	uint64_t still_ns; /* since its last progress */
	struct share starved;
	enum basis source;
	double paused; /* the share of the time that is left out of `starved` */
	double submissions_per_s;
	/* The share that would be starved if all doubtful gaps were, as far as that is sure. */
	double suspected;
	uint64_t longest_gap_ns;
	/* The rest needs probes. */
	double step_ns; /* the median */
	enum verdict verdict;
	double starved_by_cause[CAUSES]; /* shares of the time */
	enum cause first_cause; /* CAUSES if there is none */
	char culprit[CULPRIT_SIZE];
};

struct live_step {
	int64_t index;
	uint64_t start_ns, end_ns;
	uint64_t active_ns; /* less a server's pause */
	bool is_measured; /* else a pause may still be in `active_ns` */
	bool is_usual_for_kind; /* as a prefill may be, though it is far over the median */
};

/* What a capture has shown a job's long gaps to be. */
enum long_gaps {
	GAPS_IN_DOUBT,
	GAPS_ARE_STARVATION,
	GAPS_ARE_PAUSES
};

struct live_job {
	pid_t pid;
	uint64_t start_time;
	struct job *job; /* in the current feed */
	struct stepper *stepper; /* NULL without probes */
	struct job_figures figures;
	uint64_t assessed_ns, worked_ns, progressed_ns, flowed_ns, longest_task_ns;
	enum long_gaps long_gaps;
	bool has_ended; /* it stays for one more tick, with its last steps compared */

	VEC(struct live_step) steps; /* the recent ones */
	int64_t step_count, compared_steps;
	/* The longest of those compared since `slowest_factor` was last reset, over the median. */
	struct live_step slowest;
	double slowest_factor;

	/* For the triggers. */
	uint64_t captured_hang_ns; /* `flowed_ns` of the last hang that was captured */
	uint64_t distrusted_until_ns;
	unsigned false_alarms;
};

void live_job_free(struct live_job *live);
/* Reads it from this job of a feed from now on. Returns 0 or -ENOMEM. */
int live_job_follow(struct live_job *live, struct job *job, bool finds_steps);
int live_job_take_steps(struct live_job *live, uint64_t now_ns);
/* Renews the figures. `hang_ns` is the timeout of progress_judge(). */
int live_job_assess(struct live_job *live, struct interval window, uint64_t hang_ns);
