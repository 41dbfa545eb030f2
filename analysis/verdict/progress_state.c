#include "analysis/verdict/progress_state.h"

#include "analysis/trace/coverage.h"

/* A silence is worth a mention from both of these on, */
#define SHORTEST_STALL_NS (400 * NS_PER_MS)
#define STALL_FACTOR 2
/* and is idleness or a hang from this many times the longest task or step. */
#define HANG_FACTOR 10
/*
 * Without a whole step, nothing shows how long a task may take. Nor does the past bound a wait for
 * a peer, which may be writing a checkpoint. Such work gets as long as --idle-timeout's default.
 */
#define UNBOUNDED_TASK_NS (30 * NS_PER_S)
#define RECENT_STACK_NS (250 * NS_PER_MS)

enum progress_state progress_judge(const struct progress_facts *facts, uint64_t timeout_ns)
{
	uint64_t longest_ns = MAX(facts->longest_task_ns, facts->longest_step_ns);
	bool is_unbounded =
		facts->work == WORK_PENDING && (facts->has_peers || !facts->longest_step_ns);
	bool has_stopped =
		(timeout_ns && facts->still_ns >= timeout_ns) ||
		(facts->still_ns >= (is_unbounded ? UNBOUNDED_TASK_NS : SHORTEST_HANG_NS) &&
		 facts->still_ns / HANG_FACTOR >= longest_ns);

	if (facts->has_progressed && !has_stopped &&
	    (facts->still_ns < SHORTEST_STALL_NS || facts->still_ns / STALL_FACTOR < longest_ns))
		return PROGRESS_WORKING;
	if (facts->work == WORK_UNKNOWN)
		return PROGRESS_UNKNOWN;
	if (facts->work == WORK_PENDING)
		return has_stopped ? PROGRESS_STUCK : PROGRESS_STALLED;
	return has_stopped || !facts->has_progressed ? PROGRESS_IDLE : PROGRESS_STALLED;
}

bool job_has_peers(const struct job *job)
{
	for (uint32_t id = 0; id < 64; id++) {
		if (call_is_collective(id) && job_called(job, id))
			return true;
	}
	return job_rank(job) >= 0 && job_world_size(job) != 1;
}

/* A call is also left open where its probe was removed, and may have returned since. */
static bool lasts_to_the_end(const struct job *job, const struct span *call)
{
	return call->open && !coverage_gap_in(job, source_of_call(call->code),
					      (struct interval){ call->start_ns, UINT64_MAX });
}

static enum device_work work_shown_by_syncs(const struct findings *findings)
{
	const struct evidence *last = VEC_LAST(findings->starvation.evidence);
	const struct job *job = findings->job;

	VEC_FOR(call, job->calls) {
		if (call_is_sync(call->code) && lasts_to_the_end(job, call))
			return WORK_PENDING;
	}
	return last && last->idle == 1 && last->end_ns == job->trace->last_ns ? WORK_NONE
									      : WORK_UNKNOWN;
}

static struct progress_facts facts_at_the_end(const struct findings *findings)
{
	const struct job *job = findings->job;
	bool is_sampled = findings->queues.end_state != END_UNKNOWN;
	uint64_t seen_ns = is_sampled ? job->last_sample_ns : job->trace->last_ns;
	struct progress_facts facts = {
		.work = !is_sampled				  ? work_shown_by_syncs(findings)
			: findings->queues.end_state == END_EMPTY ? WORK_NONE
								  : WORK_PENDING,
		.still_ns = seen_ns - MIN(seen_ns, MAX(job->activity.end_ns, job->attached_ns)),
		.has_progressed = findings->active_ns,
		.longest_task_ns = job->longest_task_ns,
		.has_peers = job_has_peers(job),
	};

	SPOOL_FOR(step, findings->steps) {
		if (findings->step_source != STEPS_NONE)
			facts.longest_step_ns = MAX(facts.longest_step_ns, step_active_ns(step));
	}
	return facts;
}

void findings_judge_progress(struct findings *findings)
{
	const struct job *job = findings->job;
	struct progress_facts facts = facts_at_the_end(findings);
	bool timed_out = job_property(job, PROPERTY_SILENT) ||
			 (!facts.has_progressed && trace_property(job->trace, PROPERTY_AFTER_HANG));
	/* A schedule stores nothing of the steps after its last, however many there were. */
	bool end_is_unseen =
		job->kept_steps.count && !timed_out && findings->queues.end_state == END_UNKNOWN;

	findings->state = PROGRESS_WORKING;
	if (findings->active_ns && (findings->is_selection || job->exit_ns || end_is_unseen))
		return;
	findings->still_ns = facts.still_ns;
	/* The recorder has timed the host's silence, so the queues need only confirm it. */
	findings->state = progress_judge(&facts, !timed_out		? 0
						 : facts.has_progressed ? SHORTEST_STALL_NS
									: 1);
	if (timed_out && findings->state == PROGRESS_WORKING)
		findings->state = facts.work == WORK_NONE ? PROGRESS_IDLE : PROGRESS_UNKNOWN;
	findings->is_silent =
		timed_out || !findings->active_ns || findings->state > PROGRESS_WORKING;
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

/* A thread that polls may be between two waits, or may have woken before its stack was read. */
static uint32_t last_stack(const struct trace *trace, const struct thread_wait *wait)
{
	uint64_t since_ns = trace->last_ns - MIN(trace->last_ns, RECENT_STACK_NS);
	uint32_t stack = wait->call.python_stack ?: wait->absence.python_stack;
	const struct thread *thread = wait->thread;

	if (stack)
		return stack;
	VEC_FOR_WITHIN(sample, thread->samples, time_ns,
		       ((struct interval){ since_ns, UINT64_MAX })) {
		stack = sample->python_stack ?: stack;
		since_ns = sample->python_stack ? sample->time_ns : since_ns;
	}
	VEC_FOR_WITHIN(absence, thread->absences, end_ns,
		       ((struct interval){ since_ns, UINT64_MAX }))
		stack = absence->python_stack ?: stack;
	return stack;
}

int findings_list_waits(struct findings *findings)
{
	const struct job *job = findings->job;

	VEC_FOR(item, job->trace->threads) {
		const struct thread *thread = *item;
		const struct absence *last = VEC_LAST(thread->absences);
		struct thread_wait wait = { .thread = thread };

		if (thread->exit_ns || !thread_works_for(thread, job))
			continue;
		VEC_FOR(call, job->calls) {
			if (call->thread == thread->index && lasts_to_the_end(job, call))
				wait.call = *call;
		}
		if (last && last->flags & OFF_CPU_OPEN && last->ready_ns > last->start_ns) {
			wait.absence = *last;
			wait.why = explain_block(&findings->threads, thread,
						 thread->absences.count - 1);
		}
		wait.stack = last_stack(job->trace, &wait);
		if (VEC_PUSH(findings->waits, wait))
			return -ENOMEM;
	}
	return 0;
}
