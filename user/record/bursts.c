#include "analysis/support/text.h"
#include "user/cli/messages.h"
#include "user/record/state.h"

/* This share of the budget is aimed at: with cold caches, a hit costs twice its estimate. */
#define AIM 0.4
/* Bursts get this share of it, even if the light depth takes all. */
#define LEAST_FOR_BURSTS 0.1
/* A job is fully probed for a second for each percent of the budget, up to the second. */
#define GRACE_NS_A_BUDGET (100.0 * NS_PER_S)
#define LONGEST_GRACE_NS (5.0 * NS_PER_S)
#define SHORTEST_REST_NS (2 * NS_PER_S)
#define SHORTEST_URGENT_REST_NS (500 * NS_PER_MS)
#define REST_STEPS 8
/* A burst may be brought forward by what this much time earns, and credit saved as long. */
#define ADVANCE_NS (3.0 * NS_PER_S)
#define SHORTEST_STALL_NS (100 * NS_PER_MS)
#define IDLE_NS NS_PER_S
/* Rare calls stay probed while they cost less, whatever the budget. */
#define NEGLIGIBLE_COST 0.003

#define FOR_JOBS(job, recorder)                                                                    \
	VEC_FOR(job, (recorder)->processes)                                                        \
		if ((*(job))->is_job && !(*(job))->gone_ns)

static double budget_of(const struct recorder *recorder)
{
	return recorder->options->most_overhead;
}

bool bursts_lack_syscalls(const struct recorder *recorder, uint64_t time_ns)
{
	return recorder->bursts.no_syscalls.start_ns < time_ns &&
	       time_ns <= recorder->bursts.no_syscalls.end_ns;
}

void recorder_hold_full_depth(struct recorder *recorder, bool holds)
{
	recorder->bursts.is_held = holds;
}

static double burst_price_ns(const struct recorder *recorder, const struct process *job)
{
	return (overhead_full_share(job) - AIM * budget_of(recorder)) *
	       (double)light_steps_burst_ns(&job->steps);
}

static void account(struct recorder *recorder, struct process *job)
{
	struct spending spent = overhead_update(recorder, job);
	double allowed_ns = budget_of(recorder) * spent.length_ns;
	double earned_ns = AIM * allowed_ns - spent.cost_ns;
	struct budget *budget = &job->budget;

	budget->is_over = budget_of(recorder) > 0 && overhead_full_share(job) > budget_of(recorder);
	/* Steps that a schedule keeps are probed whatever they cost. */
	if (!budget->is_rationed || recorder->bursts.is_held)
		return;
	budget->credit_ns +=
		budget->is_light ? MAX(earned_ns, LEAST_FOR_BURSTS * allowed_ns) : earned_ns;
	budget->credit_ns = MIN(budget->credit_ns, MAX(burst_price_ns(recorder, job), 0) +
							   AIM * budget_of(recorder) * ADVANCE_NS);
}

/* Sends and names, and then the dearest of the rest until they fit. */
static unsigned sources_to_rest(const struct recorder *recorder, const struct process *job)
{
	static const unsigned sources[COSTS] = { [COST_TIMED] = SOURCE_USER_PROBES,
						 [COST_CALLS] = SOURCE_CALLS,
						 [COST_MARKS] = SOURCE_MARKS,
						 [COST_SYNCS] = SOURCE_SYNCS };
	unsigned resting = SOURCE_SENDS | SOURCE_NAMES;

	for (;;) {
		double most = NEGLIGIBLE_COST, total = overhead_share(&job->overhead, COST_FIXED);
		unsigned dearest = 0;

		for (int cost = COST_TIMED; cost < COST_FIXED; cost++) {
			double share =
				resting & sources[cost] ? 0 : overhead_share(&job->overhead, cost);

			total += share;
			dearest = share > most ? sources[cost] : dearest;
			most = MAX(most, share);
		}
		if (!dearest || total <= budget_of(recorder))
			return resting;
		resting |= dearest;
	}
}

static void consider_rationing(struct recorder *recorder, struct process *job)
{
	double grace_ns = MIN(GRACE_NS_A_BUDGET * budget_of(recorder), LONGEST_GRACE_NS);

	if (!job->budget.is_over || recorder->bursts.is_held || deep_is_on(&job->deep)) {
		light_steps_stop(&job->steps);
		return;
	}
	light_steps_begin_burst(recorder, job);
	if (!light_steps_are_learnt(recorder, job) ||
	    recorder->journal.now_ns < job->attached_ns + (uint64_t)grace_ns)
		return;
	job->budget.is_rationed = true;
	recorder->bursts.changed_ns = recorder->journal.now_ns;
	progress("Full probes would cost pid %d an estimated %s, over --max-overhead, so they now "
		 "come in bursts.",
		 job->pid, percent_words(overhead_full_share(job)).text);
}

static uint64_t still_ns(const struct recorder *recorder, const struct process *job)
{
	return recorder->journal.now_ns - MIN(job->activity_ns, recorder->journal.now_ns);
}

static bool has_stalled(const struct recorder *recorder, const struct process *job)
{
	return still_ns(recorder, job) >
	       MAX(SHORTEST_STALL_NS, 2 * job->steps.follower.pattern.step_ns);
}

static void consider_beginning(struct recorder *recorder)
{
	struct bursts *bursts = &recorder->bursts;
	uint64_t rested_ns = recorder->journal.now_ns - bursts->changed_ns;
	bool any = false, is_urgent = false, are_idle = true;
	bool is_due = rested_ns >= SHORTEST_REST_NS,
	     can_borrow = rested_ns >= SHORTEST_URGENT_REST_NS;

	FOR_JOBS(item, recorder)
	{
		const struct process *job = *item;
		double left_ns = job->budget.credit_ns - burst_price_ns(recorder, job);

		if (!job->budget.is_light)
			continue;
		any = true;
		is_due &= left_ns >= 0 &&
			  rested_ns >= REST_STEPS * job->steps.follower.pattern.step_ns;
		can_borrow &= left_ns >= -budget_of(recorder) * ADVANCE_NS;
		is_urgent |= has_stalled(recorder, job) || light_steps_have_changed(&job->steps);
		are_idle &= still_ns(recorder, job) >= IDLE_NS && has_stalled(recorder, job);
	}
	is_due |= is_urgent && can_borrow;
	if (any && (is_due || are_idle))
		*bursts = (struct bursts){ true, bursts->is_held, !is_due, recorder->journal.now_ns,
					   bursts->no_syscalls };
}

static void consider_ending(struct recorder *recorder)
{
	struct bursts *bursts = &recorder->bursts;
	bool is_spent = false, are_learnt = true;

	FOR_JOBS(item, recorder)
	{
		struct process *job = *item;

		if (!job->budget.is_rationed)
			continue;
		is_spent |= job->budget.credit_ns < 0 && !has_stalled(recorder, job);
		are_learnt &= light_steps_are_learnt(recorder, job);
	}
	if (!is_spent || !(are_learnt || bursts->is_unpaid))
		return;
	bursts->is_on = false;
	bursts->changed_ns = recorder->journal.now_ns;
}

static void set_depth(struct recorder *recorder, struct process *job, bool is_light)
{
	if (is_light == job->budget.is_light)
		return;
	job->budget.is_light = is_light;
	if (is_light) {
		unsigned resting = sources_to_rest(recorder, job);

		light_steps_end_burst(recorder, job, resting);
		arming_rest(recorder, job, resting);
	} else {
		arming_resume(recorder, job);
		light_steps_begin_burst(recorder, job);
	}
	journal_check(&recorder->journal,
		      queue_sampler_set_light(recorder->sampler, job->pid, is_light));
}

static void trace_syscalls(struct recorder *recorder, bool on)
{
	struct interval *off = &recorder->bursts.no_syscalls;
	bool keeps_stacks = !on && programs_take_stacks(recorder->programs);
	uint64_t now_ns;

	if (on == (off->end_ns != UINT64_MAX))
		return;
	if (keeps_stacks)
		light_waits_keep_stacks(recorder);
	now_ns = monotonic_ns();
	/* The kernel may still be removing them, and then the next tick tries again. */
	if (programs_trace_syscalls(recorder->programs, on))
		return;
	if (keeps_stacks)
		light_waits_keep_stacks(recorder);
	*off = on ? (struct interval){ off->start_ns, monotonic_ns() }
		  : (struct interval){ now_ns, UINT64_MAX };
	VEC_FOR(process, recorder->processes) {
		if ((*process)->is_job && !(*process)->gone_ns)
			arming_store_syscalls(recorder, *process);
		if (!on)
			light_waits_begin(*process);
	}
}

void bursts_update(struct recorder *recorder)
{
	struct bursts *bursts = &recorder->bursts;
	bool any_rationed = false;

	if (!recorder->programs)
		return;
	FOR_JOBS(job, recorder)
	{
		account(recorder, *job);
		deep_update(recorder, *job);
		light_steps_poll(recorder, *job);
		if (!(*job)->budget.is_rationed)
			consider_rationing(recorder, *job);
		any_rationed |= (*job)->budget.is_rationed;
	}
	if (bursts->is_on)
		consider_ending(recorder);
	else
		consider_beginning(recorder);
	trace_syscalls(recorder, !any_rationed || bursts->is_on || bursts->is_held);
	FOR_JOBS(job, recorder)
	set_depth(recorder, *job,
		  (*job)->budget.is_rationed && bursts->no_syscalls.end_ns == UINT64_MAX);
	light_steps_forget(recorder);
}
