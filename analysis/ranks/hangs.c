/* Gathers the ranks of a job that has stopped, and finds those that the rest are waiting for. */
#include "analysis/ranks/ranks.h"
#include "analysis/verdict/progress_state.h"

static bool has_exited(const struct job *job)
{
	return job->exit_ns;
}

static bool has_stopped(const struct findings *findings)
{
	return has_exited(findings->job) || findings->state != PROGRESS_WORKING;
}

static enum standstill standstill_of(const struct rank *rank)
{
	const struct findings *findings = rank->findings;

	if (has_exited(findings->job))
		return STILL_EXITED;
	if (findings->queues.end_state == END_EMPTY)
		return STILL_EMPTY;
	if (findings->queues.end_state == END_UNKNOWN)
		return STILL_UNKNOWN;
	if (rank->progress->head_call.code)
		return STILL_IN_COLLECTIVE;
	return rank->progress->head_unknown || !findings->job->sent ? STILL_IN_OLD_TASK
								    : STILL_IN_OTHER_TASK;
}

static bool shares_group(const struct rank *rank, const struct hang *hang)
{
	VEC_FOR(member, hang->members) {
		if (rank->leader && (*member)->leader == rank->leader)
			return true;
	}
	return false;
}

static struct hang *hang_for(struct ranks *ranks, const struct rank *rank, bool by_variables)
{
	struct hang *found = NULL;

	VEC_FOR(hang, ranks->hangs) {
		if (!rank_may_join(rank, &hang->members))
			continue;
		if (shares_group(rank, hang))
			return hang;
		if (!found && by_variables && rank->number >= 0)
			found = hang;
	}
	return found;
}

static int join(struct hang *hang, struct rank *rank)
{
	rank->is_in_hang = true;
	rank->standstill = standstill_of(rank);
	return VEC_PUSH(hang->members, rank);
}

static int add_stuck(struct ranks *ranks, struct rank *rank)
{
	struct hang *hang = hang_for(ranks, rank, true);

	if (!hang && VEC_PUSH(ranks->hangs, (struct hang){ 0 }))
		return -ENOMEM;
	return join(hang ? hang : &ranks->hangs.items[ranks->hangs.count - 1], rank);
}

static int add_stopped(struct ranks *ranks, bool by_variables)
{
	int err = 0;

	VEC_FOR(rank, ranks->all) {
		struct hang *hang = !err && !rank->is_in_hang && has_stopped(rank->findings)
					    ? hang_for(ranks, rank, by_variables)
					    : NULL;

		if (hang)
			err = join(hang, rank);
	}
	return err;
}

static int by_position(const void *a, const void *b)
{
	return COMPARE(*(struct rank *const *)a, *(struct rank *const *)b);
}

static bool may_be_waiting(const struct rank *rank)
{
	return rank->standstill == STILL_IN_COLLECTIVE || rank->standstill == STILL_IN_OLD_TASK;
}

static void find_missing(struct hang *hang)
{
	bool any_waits = false;

	VEC_SORT(hang->members, by_position);
	VEC_FOR(member, hang->members)
		any_waits |= may_be_waiting(*member);
	VEC_FOR(member, hang->members) {
		(*member)->is_missing = any_waits && !may_be_waiting(*member) &&
					(*member)->standstill != STILL_UNKNOWN;
		hang->missing += (*member)->is_missing;
	}
}

int ranks_find_hangs(struct ranks *ranks)
{
	int err = 0;

	VEC_FOR(rank, ranks->all) {
		if (!err && rank->findings->verdict == VERDICT_STUCK &&
		    job_has_peers(rank->findings->job))
			err = add_stuck(ranks, rank);
	}
	/* Known peers first, so that an unrelated job cannot take their places. */
	if (!err)
		err = add_stopped(ranks, false) ?: add_stopped(ranks, true);
	VEC_FOR(hang, ranks->hangs)
		find_missing(hang);
	return err;
}
