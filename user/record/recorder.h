/* Observes jobs and gives one stream of events, in time order, to a sink. */
#pragma once

#include "user/counters/options.h"
#include "user/probes/placement.h"
#include "user/process/proc_files.h"
#include "user/record/journal.h"
#include "user/record/marks.h"

struct targets {
	pid_list pids; /* with their descendants */
	bool awaits_npu; /* they may use no NPU yet */
	bool is_held; /* the only one has yet to call exec */
	bool all;
	bool devices_only; /* no job is needed */
	const char *cgroup;
	pid_list ranks; /* if any, only jobs of these */
};

static inline bool targets_name_jobs(const struct targets *targets)
{
	return targets->pids.count || targets->all || targets->cgroup;
}

struct recorder_options {
	struct targets targets;
	const char *ascend_root, *driver_procfs;
	bool skips_cpu; /* no scheduler events or samples */
	bool skips_npu; /* no queue state or counters */
	bool skips_probes; /* no BPF at all */
	unsigned queue_hz;
	struct counter_options counters;
	uint64_t buffer_bytes;
	struct probe_plan plan;
	uint64_t probe_threshold_ns;
	bool skips_stacks; /* of Python */
	bool with_stack; /* native frames too */
	bool with_attributes; /* beside the shapes */
	bool with_modules; /* was asked for; tensors need the same probes */
	bool data_process, parallel_strategy;
	unsigned usage_parts, usage_hz; /* see usage.h */
	struct domain_filter domains;
	bool skips_graphs; /* their kernels are not looked for */
	bool quickens; /* the queues are read faster than `queue_hz` while cores are spare */
	const char *step_op; /* or NULL */
	double most_overhead; /* as a fraction; 0: no limit */
};

static inline bool recorder_takes_stacks(const struct recorder_options *options)
{
	return !options->skips_probes && !options->skips_cpu && !options->skips_stacks;
}

#define DEFAULT_OVERHEAD 0.05
#define STANDING_OVERHEAD 0.01 /* for commands that stay on */

/* Sets the defaults. */
void recorder_options_init(struct recorder_options *options);
/* Adds to the plan the probes that the other options need. */
void recorder_options_settle(struct recorder_options *options);
/* Turns off what a command that stays on has no use for. */
void recorder_options_stand(struct recorder_options *options);
void recorder_options_free(struct recorder_options *options);

enum end_reason {
	NOT_ENDED,
	ENDED_BY_SIGNAL,
	ENDED_BY_EXIT,
	ENDED_BY_SCHEDULE,
	ENDED_BY_DURATION,
	ENDED_BY_IDLENESS,
	ENDED_BY_STALL, /* its jobs had stopped before it began */
};

struct recorder;

/* Checks all that can be checked before anything is made. Tells its failures. */
int recorder_check(const struct recorder_options *options);
/* On success the probes are live. `options` must outlive the recorder. Tells its failures. */
int recorder_start(const struct recorder_options *options, struct event_sink sink,
		   struct recorder **out);
/* Waits briefly, then passes on the events that are due. */
int recorder_tick(struct recorder *recorder);
/* Passes on the rest, with what each thread is still waiting for. */
int recorder_stop(struct recorder *recorder, enum end_reason why);
/* Accepts NULL. The probes go on the side; async_close_wait() waits for that. */
void recorder_free(struct recorder *recorder);

/* While it holds, jobs are probed in full whatever that costs. */
void recorder_hold_full_depth(struct recorder *recorder, bool holds);

/* For properties and notes of the caller's. Its `now_ns` is how far the stream has come. */
struct journal *recorder_journal(struct recorder *recorder);

/* A new job's first samples make us read its libraries' symbols: some 50 ms for PyTorch's. */
#define START_UP_NS (500 * NS_PER_MS)

struct recorder_status {
	size_t jobs; /* that are running */
	size_t jobs_ever;
	bool has_targets; /* some process that is or may become a job still runs */
	uint64_t submissions;
	uint64_t activity_ns; /* the last sign of work from any job, or when one was attached */
	bool saw_work;
	size_t started_jobs; /* until `saw_work`: those whose queues show earlier tasks */
	uint64_t settled_ns; /* the end of the last burst of CPU that a new job cost the recorder */
};

struct recorder_status recorder_status(const struct recorder *recorder);
