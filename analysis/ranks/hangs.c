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
	hang->is_certain |= rank->findings->verdict == VERDICT_STUCK;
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

const char *rank_waiting_group(const struct rank *rank)
{
	return rank->standstill == STILL_IN_COLLECTIVE
		       ? job_group_name(rank->findings->job, rank->progress->head_call.arguments[1])
		       : NULL;
}

/* 0 if `other` agrees or has no part in it. A rank that waits elsewhere may only be a victim. */
static int dissent(const struct rank *waiter, const struct rank *other)
{
	const char *group = rank_waiting_group(waiter), *others = rank_waiting_group(other);
	const struct span *a = &waiter->progress->head_call, *b = &other->progress->head_call;

	if (!group || other == waiter || !collectives_use(&other->progress->collectives, group))
		return 0;
	if (!others)
		return other->is_missing ? 2 : 0;
	if (strcmp(group, others) != 0)
		return 1;
	if (call_is_point_to_point(a->code) && call_is_point_to_point(b->code))
		return 0;
	return a->code != b->code || (a->code < CALL_ALL_GATHER_V &&
				      (a->arguments[0] != b->arguments[0] ||
				       a->element_type != b->element_type))
		       ? 3
		       : 0;
}

static void find_dissenter(struct hang *hang)
{
	int most = 0;

	VEC_FOR(waiter, hang->members) {
		VEC_FOR(other, hang->members) {
			int found = dissent(*waiter, *other);

			if (found <= most)
				continue;
			most = found;
			hang->waiter = *waiter;
			hang->dissenter = *other;
		}
	}
}

/* Ranks that were seen at work may well be waiting for one that writes a checkpoint. */
static bool may_be_stuck(const struct findings *findings)
{
	return findings->verdict == VERDICT_STUCK ||
	       (findings->state == PROGRESS_STALLED && findings->queues.end_state == END_PENDING &&
		!findings->job->moved_ns && findings->still_ns >= SHORTEST_HANG_NS);
}

int ranks_find_hangs(struct ranks *ranks)
{
	int err = 0;

	VEC_FOR(rank, ranks->all) {
		if (!err && may_be_stuck(rank->findings) && job_has_peers(rank->findings->job))
			err = add_stuck(ranks, rank);
	}
	/* Known peers first, so that an unrelated job cannot take their places. */
	if (!err)
		err = add_stopped(ranks, false) ?: add_stopped(ranks, true);
	VEC_FOR(hang, ranks->hangs) {
		find_missing(hang);
		find_dissenter(hang);
	}
	return err;
}

uint32_t rank_stack(const struct rank *rank)
{
	VEC_FOR(wait, rank->findings->waits) {
		if (wait->thread->index == rank->findings->threads.producer)
			return wait->stack;
	}
	return 0;
}

/* Ranks may be in different captures. Native frames are left out, since those of a spin vary. */
static uint64_t hash_stack(const struct rank *rank)
{
	const struct stacks *stacks = &rank->findings->job->trace->stacks;
	uint64_t hash = 0;

	for (uint32_t at = rank_stack(rank); at; at = stack_frame(stacks, at)->caller) {
		struct frame_text frame = frame_text(stacks, at);

		if (stack_function(stacks, at)->kind == FRAME_PYTHON)
			hash = hash_mix(hash, hash_bytes(frame.text, strlen(frame.text)));
	}
	return hash;
}

static int add_to_group(struct ranks *ranks, struct rank *rank)
{
	uint64_t hash = hash_stack(rank);

	VEC_FOR(group, ranks->stack_groups) {
		if (group->hash == hash)
			return VEC_PUSH(group->members, rank);
	}
	return VEC_PUSH(ranks->stack_groups, (struct stack_group){ .hash = hash })
		       ?: VEC_PUSH(VEC_BACK(ranks->stack_groups).members, rank);
}

static int by_rarity(const void *a, const void *b)
{
	const rank_list *first = &((const struct stack_group *)a)->members;
	const rank_list *second = &((const struct stack_group *)b)->members;

	return COMPARE(first->count, second->count)
		       ?: COMPARE(second->items[0]->is_missing, first->items[0]->is_missing)
		       ?: COMPARE(first->items[0], second->items[0]);
}

int ranks_group_by_stack(struct ranks *ranks)
{
	size_t stopped = 0, known = 0;
	int err = 0;

	VEC_FOR(rank, ranks->all) {
		stopped += rank->findings->waits.count > 0;
		known += rank_stack(rank) != 0;
	}
	VEC_FOR(rank, ranks->all) {
		if (!err && stopped > 1 && known && rank->findings->waits.count)
			err = add_to_group(ranks, rank);
	}
	if (!err)
		VEC_SORT(ranks->stack_groups, by_rarity);
	return err;
}
