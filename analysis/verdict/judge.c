/* Turns a job's figures into its verdict, and says what the evidence lacked. */
#include "analysis/support/text.h"
#include "analysis/trace/coverage.h"
#include "analysis/verdict/findings.h"

/* Heads that stood this long at the end are frozen. */
#define FROZEN_NS (400 * NS_PER_MS)
/* A feeder that the device holds back spends most of its time in the call. */
#define FEEDER_BLOCKS_NS NS_PER_MS
#define FEW_SAMPLES_IN_A_STEP 200
/* Holes that widen the bounds by less than this share get no note. */
#define NOTABLE_HOLES 0.05

const char *verdict_name(enum verdict verdict)
{
	static const char *const names[] = {
		"unknown",	    "host_bound", "device_bound", "communication",
		"waiting_for_peer", "idle",	  "stuck",
	};

	return names[verdict];
}

static enum verdict judge_silence(const struct findings *findings)
{
	const struct starvation *starvation = &findings->starvation;
	const struct job *job = findings->job;
	const struct evidence *last = VEC_LAST(starvation->evidence);
	uint64_t still_since_ns = MAX(starvation->last_movement_ns, job->attached_ns);

	if (starvation->end_state == END_EMPTY)
		return VERDICT_IDLE;
	if (starvation->end_state == END_PENDING)
		return still_since_ns + FROZEN_NS <= job->trace->last_ns ? VERDICT_STUCK
									 : VERDICT_UNKNOWN;
	VEC_FOR(call, job->calls) {
		if (call->open && call_is_sync(call->code))
			return VERDICT_STUCK;
	}
	return last && last->idle == 1 && last->end_ns == job->trace->last_ns ? VERDICT_IDLE
									      : VERDICT_UNKNOWN;
}

/*
 * After a replay, vLLM sends updates and signals on another stream, and the graph waits for each.
 * The device may idle meanwhile, but no queue is empty.
 */
static uint64_t measure_graph_updates(const struct findings *findings)
{
	const struct job *job = findings->job;
	uint64_t total_ns = 0;

	VEC_FOR(call, job->calls) {
		uint64_t until_ns = call < VEC_LAST(job->calls) ? call[1].start_ns : UINT64_MAX,
			 last_ns = 0;
		size_t first = call->code == CALL_REPLAY
				       ? VEC_COUNT_UNTIL(job->submissions, time_ns, call->end_ns)
				       : SIZE_MAX;

		for (size_t i = first;
		     i < job->submissions.count && job->submissions.items[i].time_ns < until_ns;
		     i++) {
			const struct submission *sent = &job->submissions.items[i];

			if (sent->class == TASK_SIGNAL &&
			    sent->queue != job->submissions.items[first].queue)
				last_ns = sent->time_ns;
		}
		if (last_ns)
			total_ns += intervals_cover(&findings->covered,
						    (struct interval){ call->end_ns, last_ns });
	}
	return total_ns;
}

/* One launch runs many steps, so the queue is never empty and only the feeder tells anything. */
static int judge_data_sink(struct findings *findings, size_t feeds, size_t blocked, uint64_t fed_ns)
{
	struct path_step step = { .slice = { .cause = CAUSE_INPUT,
					     .subject_type = SUBJECT_FACT,
					     .subject = FACT_FEEDER } };

	findings->starvation.basis = BASIS_SYNCS;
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
	findings->starved_ns = (findings->active_ns - MIN(fed_ns, findings->active_ns)) / 2;
	findings->starved_fraction = (double)findings->starved_ns / (double)findings->active_ns;
	findings->starved_low = 0;
	blame_table_free(&findings->culprits);
	VEC_FOR(each, findings->steps) {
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

/* Short of --idle-timeout, a launch that waits for a graph is not known to hang. */
static bool may_be_sinking(const struct findings *findings)
{
	const struct job *job = findings->job;
	const struct span *last = VEC_LAST(job->calls);
	bool has_graph = false;

	if (job_property(job, PROPERTY_SILENT) || findings->starvation.end_state != END_PENDING)
		return false;
	VEC_FOR(sample, job->queue_samples)
		has_graph |= sample->flags & QUEUE_PARKED;
	while (last && last->open)
		last = last > job->calls.items ? last - 1 : NULL;
	return last ? last->code == CALL_REPLAY : has_graph && !job->submissions.count;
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
	const struct starvation *starvation = &findings->starvation;
	double sampled_ns = (double)(findings->job->trace->last_ns - findings->job->attached_ns);
	uint64_t holes_ns = 0;

	VEC_FOR(range, findings->covered)
		holes_ns += intervals_cover(&starvation->holes, *range);
	if (starvation->basis == BASIS_QUEUE &&
	    (double)holes_ns > NOTABLE_HOLES * (double)findings->active_ns)
		return notes_add(
			&findings->notes,
			"For %s, not all of the job's queues could be read, so that time is "
			"unknown and widens the bounds. `doctor` checks the driver's files.",
			duration_words((double)holes_ns).text);
	if (starvation->basis == BASIS_SYNCS)
		return notes_add(&findings->notes,
				 "The queues were not sampled, so the starved time is only "
				 "what syncs prove; the truth lies between the bounds.");
	if (starvation->odds_borrowed ||
	    (starvation->basis == BASIS_QUEUE && findings->step_source != STEPS_NONE &&
	     (double)starvation->sweeps * findings->median_step_ns <
		     FEW_SAMPLES_IN_A_STEP * sampled_ns))
		return notes_add(&findings->notes,
				 "One step holds too few queue samples, so its short gaps are "
				 "judged with %zu samples from it and its neighbours.",
				 odds_sample_count(&starvation->odds));
	return 0;
}

int findings_judge(struct findings *findings)
{
	const struct job *job = findings->job;
	size_t feeds = 0, blocked = 0, replays = 0;
	uint64_t fed_ns = 0;

	if (coverage_gap_in(job, SOURCE_SENDS, ALL_TIME) && !findings->submissions)
		findings->submissions = findings->starvation.entries_seen;
	if (findings_are_silent(findings) && !may_be_sinking(findings)) {
		findings->verdict = judge_silence(findings);
		return 0;
	}
	VEC_FOR(call, job->calls) {
		replays += call->code == CALL_REPLAY;
		if (call->code != CALL_FEED ||
		    !intervals_cover(&findings->covered,
				     (struct interval){ call->end_ns - 1, call->end_ns }))
			continue;
		feeds++;
		blocked += call->end_ns - call->start_ns >= FEEDER_BLOCKS_NS;
		fed_ns += call->end_ns - call->start_ns;
	}
	if (feeds ? feeds > findings->submissions
		  : findings_are_silent(findings) || findings->starvation.graph_movements >
							     10 * (findings->submissions + replays))
		return judge_data_sink(findings, feeds, blocked, fed_ns);
	findings->verdict = judge_figures(findings);
	findings->graph_update_ns = measure_graph_updates(findings);
	findings->starved_high =
		MIN(1, findings->starved_high +
			       (double)findings->graph_update_ns / (double)findings->active_ns);
	if (findings->verdict == VERDICT_DEVICE_BOUND)
		findings->verdict = judge_figures(findings);
	return note_evidence(findings);
}

int findings_note_counters(struct findings *findings)
{
	const struct starvation *starvation = &findings->starvation;
	const struct device *device = job_only_device(findings->job, &starvation->counters);
	int err = 0;

	VEC_FOR(note, starvation->counters.notes)
		err = err ?: notes_add(&findings->notes, "%s", *note);
	if (!err && starvation->basis == BASIS_COUNTERS)
		err = notes_add(&findings->notes,
				"The queues were not sampled, so the starved time comes from "
				"the device's utilisation and from syncs. It is coarse: idle "
				"cores may also mean copies, communication or small kernels.");
	if (!err && device && device->tasks.count && starvation->basis != BASIS_TASK_LOG)
		err = notes_add(&findings->notes,
				"The task log timed %zu of %zu submissions, too few to settle "
				"the starved time by itself.",
				starvation->task_times.tasks.count,
				findings->job->submissions.count);
	return err;
}
