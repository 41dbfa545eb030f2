/* Everything that is concluded about one job. Reports and exports only present it. */
#pragma once

#include "analysis/causes/cpu_placement.h"
#include "analysis/job/ranges.h"
#include "analysis/job/workers.h"
#include "analysis/starvation/bounds.h"
#include "analysis/steps/stepper.h"
#include "analysis/support/spool.h"
#include "analysis/trace/windows.h"
#include "analysis/verdict/blame.h"
#include "analysis/verdict/device_profile.h"
#include "analysis/verdict/gains.h"
#include "analysis/verdict/lines.h"
#include "analysis/verdict/profile.h"
#include "analysis/verdict/step_kinds.h"

enum verdict {
	VERDICT_UNKNOWN,
	VERDICT_HOST_BOUND,
	VERDICT_DEVICE_BOUND,
	VERDICT_COMMUNICATION,
	VERDICT_WAITING_FOR_PEER,
	VERDICT_IDLE,
	VERDICT_STUCK,
};

/* Whether a job is getting on, by the rule in progress_state.h. */
enum progress_state {
	PROGRESS_UNKNOWN,
	PROGRESS_WORKING,
	PROGRESS_STALLED, /* none of late, but too briefly to call it one of the next two */
	PROGRESS_IDLE,
	PROGRESS_STUCK,
};

/* A loss decides the verdict from this share of the time on. */
#define VERDICT_THRESHOLD 0.10

const char *verdict_name(enum verdict verdict);

/* Covers (start, end]. Where the job has no steps, these are windows of time. */
struct step {
	int64_t index;
	uint64_t start_ns, end_ns;
	uint64_t paused_ns; /* for lack of work, just before it */
	uint64_t first_launch_ns; /* of a kernel or a collective; 0 if it has none */
	uint32_t submissions, launches, syncs, copies, replays;
	struct step_counts followed; /* as the recorder stored them */
	struct operator_set operators;
	struct operator_set kernels; /* by op, of which several may share a bit */
	uint8_t kind; /* in findings.kinds */
	bool slow; /* for its kind */
	bool is_light; /* between bursts, wholly or in part */
	double starved_ns;
	uint64_t communication_ns;
	uint64_t host_ns[CAUSES]; /* sums to the step's length */
	float starved_by_cause[CAUSES];
	struct slice longest_delay; /* of those that are not plain host code or device waits */
};

struct cause_total {
	enum cause cause;
	uint64_t ns;
};

struct operator_total {
	char *name;
	uint64_t count;
	uint64_t host_ns; /* the launch path ran this long before its tasks */
	double starved_ns; /* in the gaps that its tasks ended */
	double device_ns; /* NAN: unknown */
	uint64_t seen; /* where this is less than `count`, the figures are scaled up from it */
	bool shared; /* another operator runs one of its kernels, so the count may include those */
};

#define NO_OP UINT32_MAX

struct gap {
	uint64_t start_ns, end_ns;
	double starved_ns;
	uint32_t op; /* of the submission that ended it, or NO_OP */
	struct path_step main; /* what took most of it */
};

#define LONGEST_GAPS 5

struct findings_options {
	const char *step_op; /* overrides the capture's */
	bool selects_steps;
	int64_t first_step, last_step;
};

/* One of several devices that a process drives. */
struct device_share {
	uint16_t device; /* as the job numbers it */
	int id; /* as the host does; -1 if that is unknown */
	bool matters; /* it gets more than a stray kernel */
	struct starved_total total;
};

/* The calls of a --probe function; `name` is NULL past the last. */
struct probe_total {
	const char *name;
	uint64_t count, total_ns, longest_ns;
};

struct memory_change {
	uint64_t start_ns, end_ns;
	uint64_t address, bytes; /* 0 where unknown */
	bool frees;
};

typedef VEC(struct memory_change) memory_changes;

/* How the starved time of ordinary launching was split while syncs were probed. */
struct refills {
	double sync_ns, launching_ns;
	struct slice sync; /* the latest */
};

/* Where a thread was when the recording ended. */
struct thread_wait {
	const struct thread *thread;
	struct span call; /* if `open` */
	struct absence absence; /* if OFF_CPU_OPEN */
	struct slice why; /* of the absence */
	uint32_t stack; /* of the call or the absence; for a thread that runs, its latest */
};

struct findings {
	const struct job *job;

	/* The model, which the whole recording teaches. */
	struct job_threads threads;
	enum step_source step_source;
	VEC(struct step) steps; /* spooled */
	interval_list recorded; /* the stretches whose events were stored */
	interval_list covered; /* the time that the figures speak of */
	bool is_selection; /* of some steps, by --steps */
	note_list step_notes;
	uint64_t startup_ns, shutdown_ns; /* of the job's life, before and after that */
	uint64_t deep_ns; /* before that too, under the probes for shapes and callers */
	uint64_t pause_ns; /* a longer wait is unlike those between steps; see pauses.h */
	double usual_step_ns; /* pauses included; 0 without steps */
	size_t light_steps;
	double send_cost_ns; /* of the probes, for each submission; 0 unless it is notable */
	struct counters counters; /* of the job's devices */
	struct counters curves; /* see findings_curves() */
	VEC(struct device_share) devices; /* empty unless it sends kernels to several */
	const struct device_share *focus; /* the one of them that the figures are about */

	/* The window at hand; see findings_walk(). */
	struct windows *windows;
	struct interval window;
	struct starvation starvation;
	struct heads heads;
	struct task_times task_times; /* a capture that has them is one window */

	struct device_profile device; /* of all its devices, whichever the focus is */

	/* The totals, and what follows from them. */
	enum verdict verdict;
	enum progress_state state; /* when the recording ended */
	uint64_t still_ns; /* for so long it had then made no progress */
	bool is_silent; /* it had stopped submitting, so where its threads wait is what matters */
	VEC(struct thread_wait) waits; /* if so */
	enum basis basis; /* of most of the time */
	struct queue_facts queues;
	uint64_t unsampled_ns; /* of the covered time, in which the queues were not all read */
	struct {
		size_t count, blocked;
		uint64_t ns;
	} feeds;
	uint64_t replays;
	memory_changes memory_changes; /* by time */
	struct probe_total probes[USER_PROBES];
	uint64_t submissions;
	struct refills refills;
	double own_ns; /* starved because of our probes; it is in no other figure */
	double measured_slowdown; /* NAN unless steps in bursts and between them were compared */
	uint64_t active_ns; /* covered, less no work */
	uint64_t no_work_ns, communication_ns, graph_update_ns;
	uint64_t starved_ns;
	/* Parts of that, by the flags of struct slice. */
	double maybe_no_work_ns, exposed_ns, own_work_ns;
	double starved_fraction, starved_low, starved_high;
	VEC(struct cause_total) causes; /* largest first; sums to starved_ns */
	struct blame_table culprits; /* all three are sorted */
	struct blame_table places; /* by Python stack */
	/* The ends of the chains of waits. */
	struct blame_table behind;
	line_list lines; /* by cause */
	struct profile profile;
	struct gains gains;
	struct ranges ranges;
	worker_list workers;
	VEC(struct operator_total) operators; /* by device and starved time */
	VEC(struct gap) longest_gaps;
	double median_step_ns, p99_step_ns, mean_step_ns;
	struct step_kinds kinds;
	struct cpu_placement placement;
	note_list notes;

	/* For comparing ranks. */
	struct progress *progress;
	struct sequence *sequence;
};

/*
 * Visits the parts of `range`, one window each, in order. During a visit the trace holds that
 * window's history, and the findings its evidence. Stops when `visit` returns non-0, and returns
 * that. Jobs of one capture take turns.
 */
int findings_walk(struct findings *findings, struct interval range, window_visitor *visit,
		  void *context);
/* The same for all the time that the figures speak of. */
int findings_walk_covered(struct findings *findings, window_visitor *visit, void *context);
/* For placing deep launches: the start of the first probed step from `window` on; else 0. */
uint64_t findings_probed_step_start(const struct findings *findings, struct interval window);
/* Gathers the evidence of `window`, whose history the trace holds. */
int findings_gather(struct findings *findings, struct interval window, uint64_t step_start_ns);
/* Gives back the memory of the window at hand. */
void findings_release(struct findings *findings);

/* The share of the covered time that a source observed. */
double findings_coverage(const struct findings *findings, enum event_source source);

/* All whole steps that a schedule watched, kept or not. */
struct seen {
	int64_t steps; /* 0: unknown */
	double starved_fraction;
};

struct seen findings_seen(const struct findings *findings);

/* The starved share, if all that may be "no work" is that. */
static inline double findings_starved_if_paused(const struct findings *findings)
{
	return MAX((double)findings->starved_ns - findings->maybe_no_work_ns, 0) /
	       MAX((double)findings->active_ns - findings->maybe_no_work_ns, 1);
}

/* The series of analysis/job/curves.h. */
static inline const struct device *findings_curves(const struct findings *findings)
{
	static const struct device none;

	return findings->curves.devices.items ?: &none;
}

/* Without the pauses of a server. */
static inline uint64_t step_active_ns(const struct step *step)
{
	return step->end_ns - step->start_ns - step->host_ns[CAUSE_NO_WORK];
}
