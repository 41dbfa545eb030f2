/* Decides which ranks to compare, and puts each group on its leader's clock. */
#include <math.h>

#include "analysis/ranks/clocks.h"
#include "analysis/ranks/ranks.h"

/* With nothing else to show that two jobs belong together, their steps must be this alike. */
#define PACE_TOLERANCE 0.1
/* A schedule keeps each rank's steps apart, but not further than this. */
#define NEARBY_STEPS 20

struct admission {
	struct rank_group *group;
	double merit;
	bool is_lined_up;
	int64_t offset_ns;
};

static const struct trace *trace_of(const struct rank *rank)
{
	return rank->findings->job->trace;
}

static int64_t epoch_offset(const struct rank *rank)
{
	int64_t offset_ns =
		property_number(trace_property(trace_of(rank), PROPERTY_EPOCH_OFFSET), 0);

	return MIN(MAX(offset_ns, INT64_MIN / 2 + 1), INT64_MAX / 2);
}

static double pace_difference(const struct rank *a, const struct rank *b)
{
	double first_ns = a->findings->median_step_ns, second_ns = b->findings->median_step_ns;

	return fabs(first_ns - second_ns) / MAX(MAX(first_ns, second_ns), 1);
}

static bool are_contemporary(const struct rank *a, const struct rank *b)
{
	const interval_list *first = &a->progress->seen, *second = &b->progress->seen;
	uint64_t start_ns = MAX(first->items[0].start_ns, second->items[0].start_ns);
	uint64_t end_ns =
		MIN(first->items[first->count - 1].end_ns, second->items[second->count - 1].end_ns);

	return (double)start_ns <= (double)end_ns + NEARBY_STEPS * a->findings->median_step_ns;
}

/* A member on the same clock is the best witness. */
static const struct rank *witness_for(const struct rank *rank, const struct rank_group *group)
{
	VEC_FOR(member, group->members) {
		if (trace_of(*member) == trace_of(rank))
			return *member;
	}
	return group->members.items[0];
}

/* NULL for a stage of a pipeline, whose groups may span stages that are not alike. */
static const char *main_group(const struct rank *rank)
{
	const struct collective_total *most = NULL;

	VEC_FOR(total, rank->progress->collectives.totals) {
		if (call_is_point_to_point(total->call))
			return NULL;
		most = !most || total->count > most->count ? total : most;
	}
	return most ? most->group : NULL;
}

/* Ranks with other experts, or one that does extra work, still wait for each other there. */
static bool works_with(const struct rank *rank, const struct rank_group *group)
{
	const char *name = main_group(rank);

	VEC_FOR(member, group->members) {
		if (name && rank->number >= 0 && main_group(*member) &&
		    !strcmp(main_group(*member), name) &&
		    pace_difference(rank, *member) <= PACE_TOLERANCE)
			return true;
	}
	return false;
}

static bool admits(struct rank_group *group, const struct rank *rank, struct admission *out)
{
	const struct rank *witness;
	bool shares_clock;
	struct fit fit;

	if (!(sequences_match(rank->sequence, group->members.items[0]->sequence) ||
	      works_with(rank, group)) ||
	    !rank_may_join(rank, &group->members))
		return false;
	witness = witness_for(rank, group);
	shares_clock = trace_of(witness) == trace_of(rank);
	fit = shares_clock ? clocks_try(witness->progress, rank->progress, 0)
			   : clocks_search(witness->progress, rank->progress,
					   epoch_offset(witness) - epoch_offset(rank));
	if (shares_clock && !rank->has_rendezvous &&
	    (fit_fails(&fit) || !are_contemporary(witness, rank)))
		return false;
	if (rank->number < 0 && !fit_holds(&fit) && pace_difference(witness, rank) > PACE_TOLERANCE)
		return false;
	*out = (struct admission){
		.group = group,
		.merit = (fit.matches + 1.0) / (fit.matches + fit.misses + 2) -
			 pace_difference(witness, rank),
		.is_lined_up = shares_clock ? witness->is_lined_up : fit_holds(&fit),
		.offset_ns = shares_clock ? witness->offset_ns : fit.offset_ns,
	};
	return true;
}

static int place(struct ranks *ranks, struct rank *rank)
{
	struct admission best = { .merit = -INFINITY, .is_lined_up = true }, admission;

	VEC_FOR(group, ranks->groups) {
		if (admits(group, rank, &admission) && admission.merit > best.merit)
			best = admission;
	}
	if (!best.group) {
		if (VEC_PUSH(ranks->groups, (struct rank_group){ 0 }))
			return -ENOMEM;
		best.group = &ranks->groups.items[ranks->groups.count - 1];
	}
	if (VEC_PUSH(best.group->members, rank))
		return -ENOMEM;
	rank->leader = best.group->members.items[0];
	rank->is_lined_up = best.is_lined_up;
	rank->offset_ns = best.offset_ns;
	return 0;
}

int ranks_form_groups(struct ranks *ranks)
{
	int err = 0;

	VEC_FOR(rank, ranks->all) {
		if (!err && rank->progress->joins_groups && heads_were_seen(rank->findings))
			err = place(ranks, rank);
	}
	return err;
}
