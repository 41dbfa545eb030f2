/* Everything that is concluded about one job. Reports and exports only present it. */
#pragma once

#include "analysis/causes/cpu_placement.h"
#include "analysis/starvation/starvation.h"
#include "analysis/steps/stepper.h"
#include "analysis/verdict/blame.h"

enum verdict {
	VERDICT_UNKNOWN,
	VERDICT_HOST_BOUND,
	VERDICT_DEVICE_BOUND,
	VERDICT_COMMUNICATION,
	VERDICT_WAITING_FOR_PEER,
	VERDICT_IDLE,
	VERDICT_STUCK,
};

/* A loss decides the verdict from this share of the time on. */
#define VERDICT_THRESHOLD 0.10

const char *verdict_name(enum verdict verdict);

/* Covers (start, end]. Where the job has no steps, these are windows of time. */
struct step {
	int64_t index;
	uint64_t start_ns, end_ns;
	uint32_t submissions, launches, syncs, copies, replays;
	bool slow;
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
	bool shared; /* another operator runs one of its kernels, so the count may include those */
};

struct gap {
	uint64_t start_ns, end_ns;
	double starved_ns;
	size_t submission; /* the one that ended it; past the last at the end of the recording */
	struct path_step main; /* what took most of it */
};

#define LONGEST_GAPS 5

struct findings_options {
	const char *step_op; /* overrides the capture's */
	bool selects_steps;
	int64_t first_step, last_step;
};

struct findings {
	const struct job *job;
	struct job_threads threads;
	struct starvation starvation;
	enum verdict verdict;
	enum step_source step_source;
	VEC(struct step) steps;
	interval_list covered; /* the time that the figures speak of */
	uint64_t pause_ns; /* a longer wait for a request is "no work" */

	uint64_t submissions;
	uint64_t active_ns; /* covered, less no work */
	uint64_t no_work_ns, communication_ns, graph_update_ns;
	uint64_t starved_ns;
	double starved_fraction, starved_low, starved_high;
	VEC(struct cause_total) causes; /* largest first; sums to starved_ns */
	struct blame_table culprits; /* all three are sorted */
	struct blame_table places; /* by Python stack */
	/* What held up culprits that are threads; `slice.flags` is what they are blamed for. */
	struct blame_table behind;
	VEC(struct operator_total) operators; /* most frequent first */
	VEC(struct gap) longest_gaps;
	double median_step_ns, p99_step_ns, mean_step_ns;
	uint64_t typical_host_ns[CAUSES]; /* the median of each over the steps */
	uint32_t typical_submissions;
	struct cpu_placement placement;
	note_list notes;
};

/* Returns 0, -ENOMEM, or -ERANGE if no step is among those selected. */
int findings_make(const struct job *job, const struct findings_options *options,
		  struct findings **out);
void findings_free(struct findings *findings); /* accepts NULL */

/* A shorter silence is no hang, unless it has reached --idle-timeout. */
#define SHORTEST_HANG_NS (2 * NS_PER_S)

/* The job had stopped submitting, so where its threads wait is what matters. */
bool findings_are_silent(const struct findings *findings);

/* The calls of a --probe function; `name` is NULL past the last. */
struct probe_total {
	const char *name;
	uint64_t count, total_ns, longest_ns;
};

void findings_probe_totals(const struct findings *findings, struct probe_total out[USER_PROBES]);

/* Without the pauses of a server. */
static inline uint64_t step_active_ns(const struct step *step)
{
	return step->end_ns - step->start_ns - step->host_ns[CAUSE_NO_WORK];
}

/* The stages of findings_make(), in order. */
int findings_cut_steps(struct findings *findings, const struct findings_options *options);
int findings_add_up(struct findings *findings);
int findings_compare_steps(struct findings *findings);
int findings_judge(struct findings *findings);
int findings_note_counters(struct findings *findings);
