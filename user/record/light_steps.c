#include "user/record/state.h"

#define SHORTEST_BURST_NS (200 * NS_PER_MS)
/* Placing and removing the probes, and the steps that they cut in two. */
#define SWITCHING_NS (50 * NS_PER_MS)
#define BURST_STEPS (FEWEST_PATTERN_STEPS + 1)
#define PATIENCE_STEPS 8
#define PATTERN_NS (2 * NS_PER_S)
/* A step's start is exact only if the sweeps around it lay in the burst. */
#define MARGIN_NS (10 * NS_PER_MS)
#define NO_PERIOD_NS (3 * NS_PER_S)
#define LONGEST_SEEKING_NS (120 * NS_PER_S)
#define DEAREST_SEEKING_NS (2.0 * NS_PER_S)
#define FORGET_NS NS_PER_S

int light_steps_take(void *context, const struct event *event, const void *data)
{
	struct recorder *recorder = context;
	struct step_trace *steps = &recorder->step_trace;
	const struct process *process;
	bool is_wanted = false;

	switch (event->kind) {
	case EVENT_STRING:
	case EVENT_FRAME:
	case EVENT_JOB:
	case EVENT_OPERATOR:
	case EVENT_THREAD:
	case EVENT_TASK_EXIT:
		is_wanted = steps->trace;
		break;
	case EVENT_SEND:
	case EVENT_RING_FULL:
	case EVENT_CALL:
	case EVENT_MARK:
	case EVENT_STACK:
	case EVENT_QUEUE:
		process = process_find(recorder, (pid_t)event->pid);
		is_wanted = process && (process->steps.job || deep_is_on(&process->deep));
		break;
	default:
		break;
	}
	return (is_wanted ? sink_take(trace_sink(steps->trace), event, data) : 0)
		       ?: sink_take(steps->next, event, data);
}

static bool must_seek(const struct light_steps *steps)
{
	return !step_follower_can_follow(&steps->follower) || steps->follower.is_lost;
}

static void seek(struct recorder *recorder, struct process *process)
{
	struct light_steps *steps = &process->steps;

	steps->stepper = stepper_new(steps->job, recorder->options->step_op);
	if (!steps->stepper) {
		journal_check(&recorder->journal, -ENOMEM);
		return;
	}
	stepper_skip_history(steps->stepper);
	steps->probed.count = 0;
	steps->sought_ns = MAX(recorder->journal.now_ns, steps->burst_ns);
	steps->cost_before_ns = process->overhead.total_ns;
}

void light_steps_begin_burst(struct recorder *recorder, struct process *process)
{
	struct light_steps *steps = &process->steps;

	if (steps->burst_ns)
		return;
	steps->job = trace_job(recorder->step_trace.trace, process->pid);
	steps->burst_ns = steps->job ? monotonic_ns() : 0;
}

static void store(struct recorder *recorder, struct process *process, struct followed_step step)
{
	struct event event = { .kind = EVENT_FOLLOWED_STEP, .pid = process->pid };
	struct light_steps *steps = &process->steps;

	if (!steps->stores || steps->stored_ns > step.start_ns + (step.end_ns - step.start_ns) / 2)
		return;
	if (step.start_ns < steps->stored_ns)
		step = (struct followed_step){ steps->stored_ns, step.end_ns, .counts = { 0 } };
	event.followed_step.start_ns = step.start_ns;
	event.followed_step.end_ns = steps->stored_ns = step.end_ns;
	event.followed_step.submissions = step.counts.submissions;
	event.followed_step.launches = step.counts.launches;
	event.followed_step.copies = step.counts.copies;
	event.followed_step.source = steps->source;
	journal_add(&recorder->journal, &event, NULL);
}

static int remember(struct light_steps *steps, struct interval step)
{
	size_t old =
		VEC_COUNT_UNTIL(steps->probed, end_ns, step.end_ns - MIN(step.end_ns, PATTERN_NS));

	if (step.start_ns < steps->burst_ns + MARGIN_NS ||
	    step.start_ns < steps->job->trace->first_ns)
		return 0;
	old = MIN(MAX(old, steps->probed.count == MOST_PATTERN_STEPS),
		  steps->probed.count - MIN(steps->probed.count, BURST_STEPS));
	VEC_DROP_FRONT(steps->probed, old);
	return VEC_PUSH(steps->probed, step);
}

void light_steps_poll(struct recorder *recorder, struct process *process)
{
	struct light_steps *steps = &process->steps;
	struct step_follower *follower = &steps->follower;
	struct interval step;
	int err;

	if (!steps->job)
		return;
	if (steps->burst_ns && !steps->stepper && must_seek(steps))
		seek(recorder, process);
	err = steps->stepper
		      ? stepper_poll(steps->stepper, recorder->journal.now_ns)
		      : step_follower_poll(follower, steps->job, steps->burst_ns ?: UINT64_MAX);
	while (!err && steps->stepper && stepper_take(steps->stepper, &step)) {
		steps->source = stepper_source(steps->stepper);
		steps->needs = stepper_needs(steps->stepper);
		store(recorder, process,
		      (struct followed_step){ step.start_ns, step.end_ns, .counts = { 0 } });
		err = remember(steps, step);
	}
	VEC_FOR(followed, follower->steps) {
		store(recorder, process, *followed);
		if (!err && steps->burst_ns)
			err = remember(steps,
				       (struct interval){ followed->start_ns, followed->end_ns });
	}
	follower->steps.count = 0;
	journal_check(&recorder->journal, err);
}

bool light_steps_are_learnt(const struct recorder *recorder, const struct process *process)
{
	const struct light_steps *steps = &process->steps;
	uint64_t now_ns = recorder->journal.now_ns;

	if (now_ns < steps->burst_ns + SHORTEST_BURST_NS)
		return false;
	if (steps->probed.count >= FEWEST_PATTERN_STEPS)
		return true;
	if (!steps->stepper)
		return now_ns > steps->burst_ns + PATIENCE_STEPS * steps->follower.pattern.step_ns;
	return now_ns > steps->sought_ns + (stepper_sees_no_period(steps->stepper)
						    ? NO_PERIOD_NS
						    : LONGEST_SEEKING_NS) ||
	       process->overhead.total_ns > steps->cost_before_ns + DEAREST_SEEKING_NS;
}

static struct followed_step with_counts(const struct light_steps *steps, struct interval probed)
{
	struct followed_step step = { probed.start_ns, probed.end_ns, .counts = { 0 } };
	const struct step_counts *usual = &steps->follower.pattern.counts;
	size_t sent = VEC_COUNT_UNTIL(steps->job->submissions, time_ns, probed.end_ns) -
		      VEC_COUNT_UNTIL(steps->job->submissions, time_ns, probed.start_ns);

	if (sent == usual->submissions)
		step.counts = *usual;
	return step;
}

void light_steps_end_burst(struct recorder *recorder, struct process *process, unsigned resting)
{
	struct light_steps *steps = &process->steps;
	const struct interval *last = VEC_LAST(steps->probed);

	if (steps->stepper)
		steps->seeking_ns =
			recorder->journal.now_ns - MIN(steps->sought_ns, recorder->journal.now_ns);
	if (steps->probed.count >= FEWEST_PATTERN_STEPS) {
		journal_check(&recorder->journal, step_follower_learn(&steps->follower, steps->job,
								      &steps->probed, ~resting));
		steps->stores |=
			steps->needs & resting && step_follower_can_follow(&steps->follower);
		store(recorder, process, with_counts(steps, *last));
	} else if (steps->stepper) {
		step_pattern_free(&steps->follower.pattern);
	}
	stepper_free(steps->stepper);
	steps->stepper = NULL;
	steps->probed.count = steps->burst_ns = 0;
}

bool light_steps_have_changed(const struct light_steps *steps)
{
	const struct step_follower *follower = &steps->follower;

	return follower->is_lost || (follower->pattern.is_steady && !follower->is_in_phase);
}

uint64_t light_steps_burst_ns(const struct light_steps *steps)
{
	return SWITCHING_NS +
	       (must_seek(steps)
			? steps->seeking_ns
			: MAX(SHORTEST_BURST_NS, BURST_STEPS * steps->follower.pattern.step_ns));
}

void light_steps_stop(struct light_steps *steps)
{
	stepper_free(steps->stepper);
	step_follower_free(&steps->follower);
	VEC_FREE(steps->probed);
	*steps = (struct light_steps){ 0 };
}

void light_steps_forget(struct recorder *recorder)
{
	struct step_trace *shared = &recorder->step_trace;
	uint64_t before_ns = recorder->journal.now_ns - FORGET_NS;

	if (before_ns < shared->forgotten_ns)
		return;
	shared->forgotten_ns = recorder->journal.now_ns;
	VEC_FOR(process, recorder->processes) {
		const struct light_steps *steps = &(*process)->steps;

		if (steps->burst_ns)
			before_ns = MIN(before_ns, steps->probed.count
							   ? steps->probed.items[0].start_ns - 1
							   : steps->burst_ns);
	}
	trace_forget(shared->trace, before_ns);
	journal_check(&recorder->journal,
		      journal_compact(&recorder->journal, shared->trace, &shared->compaction));
}

void light_steps_drop(struct recorder *recorder, struct process *process)
{
	struct trace *trace = recorder->step_trace.trace;
	struct job *job = trace && process->is_job ? trace_job(trace, process->pid) : NULL;

	light_steps_stop(&process->steps);
	if (job)
		journal_check(&recorder->journal, trace_drop_job(trace, job));
}
