#include "analysis/verdict/progress_state.h"

/* Pending work that stands still for this many steps too is a hang, however the recording ended. */
#define HANG_STEPS 10
/* Heads that stood this long at the end are frozen. */
#define FROZEN_NS (400 * NS_PER_MS)

bool has_fallen_silent(const struct findings *findings)
{
	const struct job *job = findings->job;
	uint64_t moved_ns = MAX(job->activity.end_ns, job->attached_ns);
	bool hangs = findings->queues.end_state == END_PENDING &&
		     VEC_BACK(job->queue_samples).time_ns >
			     moved_ns + MAX(SHORTEST_HANG_NS,
					    HANG_STEPS * (uint64_t)findings->median_step_ns);

	return hangs || job_property(job, PROPERTY_SILENT) || !findings->active_ns;
}

enum verdict judge_silence(const struct findings *findings)
{
	const struct starvation *starvation = &findings->starvation;
	const struct job *job = findings->job;
	const struct evidence *last = VEC_LAST(starvation->evidence);
	uint64_t still_since_ns = MAX(job->moved_ns, job->attached_ns);

	if (findings->queues.end_state == END_EMPTY)
		return VERDICT_IDLE;
	if (findings->queues.end_state == END_PENDING)
		return still_since_ns + FROZEN_NS <= job->trace->last_ns ? VERDICT_STUCK
									 : VERDICT_UNKNOWN;
	VEC_FOR(call, job->calls) {
		if (call->open && call_is_sync(call->code))
			return VERDICT_STUCK;
	}
	return last && last->idle == 1 && last->end_ns == job->trace->last_ns ? VERDICT_IDLE
									      : VERDICT_UNKNOWN;
}

/* Short of --idle-timeout, a launch that waits for a graph is not known to hang. */
bool may_be_sinking(const struct findings *findings)
{
	const struct job *job = findings->job;
	const struct span *last = VEC_LAST(job->calls);
	bool has_graph = false;

	if (job_property(job, PROPERTY_SILENT) || findings->queues.end_state != END_PENDING)
		return false;
	VEC_FOR(sample, job->queue_samples)
		has_graph |= sample->flags & QUEUE_PARKED;
	while (last && last->open)
		last = last > job->calls.items ? last - 1 : NULL;
	return last ? last->code == CALL_REPLAY : has_graph && !job->sent;
}

int findings_list_waits(struct findings *findings)
{
	const struct job *job = findings->job;

	VEC_FOR(item, job->trace->threads) {
		const struct thread *thread = *item;
		const struct absence *last = VEC_LAST(thread->absences);
		struct thread_wait wait = { .thread = thread };

		if (!thread_lives_in(thread, job))
			continue;
		VEC_FOR(call, job->calls) {
			if (call->open && call->thread == thread->index)
				wait.call = *call;
		}
		if (last && last->flags & OFF_CPU_OPEN && last->ready_ns > last->start_ns) {
			wait.absence = *last;
			wait.why = explain_block(&findings->threads, thread,
						 thread->absences.count - 1);
		}
		if (VEC_PUSH(findings->waits, wait))
			return -ENOMEM;
	}
	return 0;
}
