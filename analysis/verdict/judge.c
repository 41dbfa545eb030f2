#include "analysis/verdict/judge.h"

#include <inttypes.h>

#include "analysis/ranks/ranks.h"
#include "analysis/support/text.h"
#include "analysis/verdict/progress_state.h"

/* Holes that widen the bounds by less than this share get no note. */
#define NOTABLE_HOLES 0.05
/* The heads that were known must not speak for more than this many times their own time. */
#define UNKNOWN_TO_KNOWN 200

const char *verdict_name(enum verdict verdict)
{
	static const char *const names[] = {
		"unknown",	    "host_bound", "device_bound", "communication",
		"waiting_for_peer", "idle",	  "stuck",
	};

	return names[verdict];
}

/* One launch runs many steps, so the queue is never empty and only the feeder tells anything. */
static int judge_data_sink(struct findings *findings)
{
	size_t feeds = findings->feeds.count, blocked = findings->feeds.blocked;
	struct path_step step = { .slice = { .cause = CAUSE_INPUT,
					     .subject_type = SUBJECT_FACT,
					     .subject = FACT_FEEDER } };

	findings->basis = BASIS_SYNCS;
	findings->starved_high = 1;
	if (!feeds) {
		findings->verdict = VERDICT_UNKNOWN;
		return notes_add(&findings->notes,
				 "A graph runs with hardly any launches, as in data "
				 "sinking, and no acltdtSendTensor call was seen, so "
				 "it is unknown whether the graph waits for input.");
	}
	if (blocked * 4 >= feeds) {
		findings->verdict = VERDICT_DEVICE_BOUND;
		findings->starved_high =
			MAX(findings->starved_fraction, 1 - (double)blocked / (double)feeds);
		return notes_add(
			&findings->notes,
			"Data sinking: the feeder has to wait for the graph, so input keeps up.");
	}
	findings->verdict = VERDICT_HOST_BOUND;
	findings->causes.count = 0;
	findings->starved_ns =
		(findings->active_ns - MIN(findings->feeds.ns, findings->active_ns)) / 2;
	findings->starved_fraction = (double)findings->starved_ns / (double)findings->active_ns;
	findings->starved_low = 0;
	blame_table_free(&findings->culprits);
	SPOOL_FOR(each, findings->steps) {
		memset(each->starved_by_cause, 0, sizeof(each->starved_by_cause));
		each->starved_ns = findings->starved_fraction * (double)step_active_ns(each);
		each->starved_by_cause[CAUSE_INPUT] = (float)each->starved_ns;
	}
	if (VEC_PUSH(findings->causes, (struct cause_total){ CAUSE_INPUT, findings->starved_ns }) ||
	    blame_add(&findings->culprits, 0, &step, (double)findings->starved_ns))
		return -ENOMEM;
	return notes_add(
		&findings->notes,
		"Data sinking: the feeder never has to wait, so the graph waits for input. For how "
		"long cannot be seen: the figure is only the middle of its bounds.");
}

static enum verdict judge_figures(const struct findings *findings)
{
	double communication = (double)findings->communication_ns / (double)findings->active_ns;

	if (communication >= VERDICT_THRESHOLD && communication > findings->starved_fraction)
		return VERDICT_COMMUNICATION;
	if (findings->starved_low >= VERDICT_THRESHOLD)
		return VERDICT_HOST_BOUND;
	return findings->starved_high < VERDICT_THRESHOLD ? VERDICT_DEVICE_BOUND : VERDICT_UNKNOWN;
}

static int note_evidence(struct findings *findings)
{
	if (findings->basis == BASIS_QUEUE && findings->queues.sweeps &&
	    (double)findings->unsampled_ns > NOTABLE_HOLES * (double)findings->active_ns)
		return notes_add(
			&findings->notes,
			"For %s, not all of the job's queues could be read, so that time is "
			"unknown and widens the bounds. A queue is read only from a moment after "
			"its first use; for longer holes, `doctor` checks the driver's files.",
			duration_words((double)findings->unsampled_ns).text);
	if (findings->basis == BASIS_SYNCS)
		return notes_add(&findings->notes,
				 "The queues were not sampled, so the starved time is only "
				 "what syncs prove; the truth lies between the bounds.");
	return 0;
}

/* A graph that is only long moves its head often too, but goes round once for each replay. */
static bool sinks_data(const struct findings *findings)
{
	uint64_t launches = findings->submissions + findings->replays;

	if (findings->feeds.count)
		return findings->feeds.count > findings->submissions;
	return (findings->is_silent && may_be_sinking(findings)) ||
	       (findings->queues.graph_movements > 10 * launches &&
		findings->queues.graph_laps >= 3 * launches);
}

/* Whether its silence says more about the job than the figures of its work do. */
static bool is_judged_by_silence(const struct findings *findings)
{
	if (!findings->is_silent || (may_be_sinking(findings) && sinks_data(findings)))
		return false;
	if (!findings->active_ns || job_property(findings->job, PROPERTY_SILENT))
		return true;
	/* A server that waits for its next request has not stopped. */
	return findings->state == PROGRESS_STUCK ||
	       (findings->state == PROGRESS_IDLE && findings->no_work_ns < findings->still_ns / 2);
}

/* Pending work is not always work that gets done. */
static int doubt_busy_device(struct findings *findings)
{
	if (findings->state == PROGRESS_STALLED && findings->queues.end_state != END_EMPTY &&
	    (double)findings->still_ns >= VERDICT_THRESHOLD * (double)findings->active_ns) {
		findings->verdict = VERDICT_UNKNOWN;
		return 0;
	}
	if (!findings->progress->calls ||
	    (heads_were_seen(findings) &&
	     findings->queues.known_head_ns * UNKNOWN_TO_KNOWN >= findings->queues.unknown_head_ns))
		return 0;
	findings->verdict = VERDICT_UNKNOWN;
	return notes_add(&findings->notes,
			 "The job calls collectives, but the tasks at the heads of its queues were "
			 "seen for too short a time to tell computing from waiting for a peer. "
			 "Record more steps.");
}

/* What may be "no work" counts as starved, so the other reading is the lower bound. */
static int doubt_pauses(struct findings *findings)
{
	double other = findings_starved_if_paused(findings);

	if (findings->maybe_no_work_ns < 1)
		return 0;
	findings->starved_low =
		MIN(findings->starved_low,
		    MAX(0, findings->starved_low - findings->starved_fraction + other));
	if (findings->starved_fraction - other < NOTABLE_HOLES)
		return 0;
	return notes_add(&findings->notes,
			 "For %s, the job waited for something that was idle or could not be seen. "
			 "If it is a server and had no requests then, it was starved for only %s. "
			 "Record it under load to tell.",
			 duration_words(findings->maybe_no_work_ns).text,
			 percent_words(other).text);
}

static int give_verdict(struct findings *findings)
{
	int err = 0;

	findings_judge_progress(findings);
	if (findings->is_silent && findings_list_waits(findings))
		return -ENOMEM;
	if (is_judged_by_silence(findings)) {
		findings->verdict = findings->state == PROGRESS_STUCK  ? VERDICT_STUCK
				    : findings->state == PROGRESS_IDLE ? VERDICT_IDLE
								       : VERDICT_UNKNOWN;
		return 0;
	}
	if (sinks_data(findings))
		return judge_data_sink(findings);
	findings->starved_high =
		MIN(1, findings->starved_high +
			       (double)findings->graph_update_ns / (double)findings->active_ns);
	err = doubt_pauses(findings);
	findings->verdict = judge_figures(findings);
	if (!err && findings->verdict == VERDICT_DEVICE_BOUND)
		err = doubt_busy_device(findings);
	return err ?: note_evidence(findings);
}

static int note_counters(struct findings *findings)
{
	const struct device *device = job_only_device(findings->job, &findings->counters);
	int err = 0;

	VEC_FOR(note, findings->counters.notes)
		err = err ?: notes_add(&findings->notes, "%s", *note);
	if (!err && findings->basis == BASIS_COUNTERS)
		err = notes_add(&findings->notes,
				"The queues were not sampled, so the starved time comes from "
				"the device's utilisation and from syncs. It is coarse: idle "
				"cores may also mean copies, communication or small kernels.");
	if (!err && device && device->tasks.count && findings->basis != BASIS_TASK_LOG)
		err = notes_add(&findings->notes,
				"The task log timed %zu of %" PRIu64
				" submissions, too few to settle "
				"the starved time by itself.",
				findings->task_times.tasks.count, findings->job->sent);
	return err;
}

static int note_flops(struct findings *findings)
{
	if (!findings->device.uncounted_kernels ||
	    !trace_property(findings->job->trace, PROPERTY_RECORD_SHAPES))
		return 0;
	return notes_add(
		&findings->notes,
		"The FLOPs leave out %zu kernels a step, whose shapes are unknown or do not "
		"give them, as with packed or paged attention.",
		findings->device.uncounted_kernels);
}

int findings_judge(struct findings *findings)
{
	int err = 0;

	VEC_FOR(note, findings->step_notes)
		err = err ?: notes_add(&findings->notes, "%s", *note);
	return err ?: give_verdict(findings) ?: note_counters(findings) ?: note_flops(findings);
}
