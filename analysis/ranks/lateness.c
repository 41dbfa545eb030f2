/*
 * A collective ends on all ranks at once, so the rank that comes last waits least. Waits are
 * compared over the whole run, which needs no common clock, and step by step where there is one.
 */
#include <math.h>

#include "analysis/ranks/clocks.h"
#include "analysis/ranks/ranks.h"

/* Ranks that are nearly as late as the slowest are slow too. */
#define SLOW_SHARE_OF_SLOWEST 0.67
#define NOTABLE_SHARE_OF_STEP 0.25
#define LISTED_LATE_STEPS 5

struct standing {
	double steady_share;
	double compared_ns, late_ns;
	struct late_step worst;
};

/* One rank's wait in one stretch of time. */
struct wait {
	size_t member;
	double amount, unseen_ns;
};

struct comparison {
	struct rank_group *group;
	struct standing *standings; /* of each member */
	VEC(struct wait) waits;
	const struct rank *typical;
	double deviations; /* that chance does not reach, even in the most extreme of the ranks */
	double compared_ns, late_ns;
};

static int by_amount(const void *a, const void *b)
{
	const struct wait *first = a, *second = b;

	return COMPARE(first->amount, second->amount) ?: COMPARE(first->member, second->member);
}

/* Of two in the middle the one that waits longer, since the other may be the slow one. */
static const struct wait *typical_wait(struct comparison *comparison)
{
	VEC_SORT(comparison->waits, by_amount);
	return &comparison->waits.items[comparison->waits.count / 2];
}

static double share_variance(const struct rank *rank, double share)
{
	double seen_ns = (double)rank->progress->seen_ns;

	return progress_wait_variance(rank->progress, (struct interval){ 0, UINT64_MAX },
				      share * seen_ns) /
	       (seen_ns * seen_ns);
}

/* The time of a step that is the rank's own doing. */
static double own_ns(const struct rank *rank)
{
	return (1 - rank_wait_share(rank)) * rank->findings->mean_step_ns;
}

static double steady_lateness(const struct comparison *comparison, const struct rank *rank)
{
	const struct rank *typical = comparison->typical;
	double share = rank_wait_share(typical), late = share - rank_wait_share(rank);
	double step_ns = MAX(rank->findings->mean_step_ns, typical->findings->mean_step_ns);

	/* The two may have been seen at different times, so it must also take longer itself. */
	if (rank->findings->mean_step_ns > 0 && typical->findings->mean_step_ns > 0)
		late = MIN(late, (own_ns(rank) - own_ns(typical)) / step_ns);
	return late > comparison->deviations * sqrt(share_variance(rank, share) +
						    share_variance(typical, share))
		       ? late
		       : 0;
}

static void compare_runs_with(struct comparison *comparison, const struct rank *typical)
{
	const rank_list *members = &comparison->group->members;

	comparison->typical = typical;
	comparison->group->wait_share = rank_wait_share(typical);
	for (size_t i = 0; i < members->count; i++)
		comparison->standings[i].steady_share =
			steady_lateness(comparison, members->items[i]);
}

static void compare_runs(struct comparison *comparison)
{
	const rank_list *members = &comparison->group->members;

	for (size_t i = 0; i < members->count; i++)
		comparison->waits.items[i] =
			(struct wait){ .member = i, .amount = rank_wait_share(members->items[i]) };
	comparison->waits.count = members->count;
	compare_runs_with(comparison, members->items[typical_wait(comparison)->member]);
}

static void collect_waits(struct comparison *comparison, struct interval extent)
{
	const rank_list *members = &comparison->group->members;
	uint64_t length_ns = extent.end_ns - extent.start_ns;

	comparison->waits.count = 0;
	for (size_t i = 0; i < members->count; i++) {
		const struct rank *rank = members->items[i];
		struct interval own = interval_shifted(extent, rank->offset_ns);
		uint64_t seen_ns = intervals_cover(&rank->progress->seen, own);

		if (!rank->is_lined_up || 2 * seen_ns < length_ns ||
		    (rank->findings->job->trace != rank->leader->findings->job->trace &&
		     clocks_disagree(rank->leader->progress, rank->progress, rank->offset_ns,
				     extent.start_ns + length_ns / 2)))
			continue;
		comparison->waits.items[comparison->waits.count++] =
			(struct wait){ i, (double)intervals_cover(&rank->progress->waits, own),
				       (double)(length_ns - seen_ns) };
	}
}

/* 0 unless it is beyond chance. Time that was not seen counts in the rank's favour. */
static double step_lateness(const struct comparison *comparison, const struct wait *wait,
			    const struct wait *typical, struct interval extent)
{
	const struct rank *rank = comparison->group->members.items[wait->member];
	double late_ns = typical->amount - wait->amount - wait->unseen_ns;

	if (late_ns < VERDICT_THRESHOLD * (double)(extent.end_ns - extent.start_ns))
		return 0;
	return late_ns > comparison->deviations *
				       sqrt(2 * progress_wait_variance(
							rank->progress,
							interval_shifted(extent, rank->offset_ns),
							typical->amount))
		       ? late_ns
		       : 0;
}

static int compare_step(struct comparison *comparison, struct interval extent)
{
	double length_ns = (double)(extent.end_ns - extent.start_ns);
	struct rank_group *group = comparison->group;
	struct late_step latest = { 0 };
	const struct wait *typical;

	collect_waits(comparison, extent);
	if (comparison->waits.count < 2)
		return 0;
	typical = typical_wait(comparison);
	VEC_FOR(wait, comparison->waits) {
		struct standing *standing = &comparison->standings[wait->member];
		struct late_step step = {
			.rank = group->members.items[wait->member],
			.peer = group->members.items[typical->member],
			.extent = extent,
			.late_ns = (uint64_t)step_lateness(comparison, wait, typical, extent),
		};

		standing->compared_ns += length_ns;
		standing->late_ns += (double)step.late_ns;
		if (step.late_ns > standing->worst.late_ns)
			standing->worst = step;
		if (step.late_ns > latest.late_ns)
			latest = step;
	}
	group->compared_steps++;
	comparison->compared_ns += length_ns;
	comparison->late_ns += (double)latest.late_ns;
	return latest.late_ns ? VEC_PUSH(group->late_steps, latest) : 0;
}

/* A few steps that could be lined up must not speak for a long run. */
static double share_of_run(double late_ns, double compared_ns, const struct rank *rank)
{
	return late_ns / MAX(MAX(compared_ns, (double)rank->progress->seen_ns / 2), 1);
}

static int explain_slow(struct comparison *comparison, size_t member)
{
	struct standing *standing = &comparison->standings[member];
	struct rank *rank = comparison->group->members.items[member];
	int err = 0;

	if (2 * standing->steady_share >= rank->late_share) {
		rank->reason = reason_of_run(rank, comparison->typical);
	} else {
		err = reason_of_step(&standing->worst);
		rank->reason = standing->worst.reason;
	}
	return err;
}

static bool is_nearly_slowest(const struct rank *rank, const struct rank *slowest)
{
	return rank->late_share >= SLOW_SHARE_OF_SLOWEST * slowest->late_share;
}

static int name_slow_ranks(struct comparison *comparison, size_t most)
{
	struct rank_group *group = comparison->group;
	const struct rank *slowest = group->members.items[0];
	double turns = share_of_run(comparison->late_ns, comparison->compared_ns, slowest);
	size_t slow = 0;
	int err = 0;

	for (size_t i = 0; i < group->members.count; i++) {
		const struct standing *standing = &comparison->standings[i];
		struct rank *rank = group->members.items[i];

		rank->late_share =
			MAX(standing->steady_share,
			    share_of_run(standing->late_ns, standing->compared_ns, rank));
		if (rank->late_share > slowest->late_share)
			slowest = rank;
	}
	VEC_FOR(member, group->members)
		slow += is_nearly_slowest(*member, slowest);
	group->late_share = MAX(turns, slowest->late_share);
	group->outcome = turns >= VERDICT_THRESHOLD ? GROUP_TAKING_TURNS : GROUP_BALANCED;
	if (slowest->late_share < MAX(VERDICT_THRESHOLD, turns / 2) || slow > most)
		return 0;
	group->outcome = GROUP_SLOW_RANK;
	group->slowest = slowest;
	group->slow_count = slow;
	for (size_t i = 0; !err && i < group->members.count; i++) {
		group->members.items[i]->is_slow =
			is_nearly_slowest(group->members.items[i], slowest);
		if (group->members.items[i]->is_slow)
			err = explain_slow(comparison, i);
	}
	return err;
}

/* Where most ranks are slow, the typical one is too, and only the longest wait shows it. */
static int name_slow_majority(struct comparison *comparison)
{
	struct rank_group *group = comparison->group;
	struct comparison trial = *comparison;

	VEC_FOR(member, group->members) {
		if (rank_wait_share(*member) > rank_wait_share(trial.typical))
			trial.typical = *member;
	}
	if (steady_lateness(&trial, comparison->typical) <
	    MAX(VERDICT_THRESHOLD, group->late_share))
		return 0;
	compare_runs_with(comparison, trial.typical);
	return name_slow_ranks(comparison, group->members.count - 1);
}

static int by_lateness(const void *a, const void *b)
{
	const struct late_step *first = a, *second = b;

	return COMPARE(second->late_ns, first->late_ns)
		       ?: COMPARE(first->extent.start_ns, second->extent.start_ns);
}

static int list_late_steps(struct rank_group *group)
{
	size_t kept = 0;
	int err = 0;

	VEC_SORT(group->late_steps, by_lateness);
	VEC_FOR(step, group->late_steps) {
		double step_ns = step->rank->findings->median_step_ns;
		double usual_ns = step->rank->is_slow ? step->rank->late_share * step_ns : 0;
		bool is_notable =
			(double)step->late_ns >= 2 * usual_ns + NOTABLE_SHARE_OF_STEP * step_ns;

		if (err || kept == LISTED_LATE_STEPS ||
		    (!is_notable && group->outcome != GROUP_TAKING_TURNS))
			continue;
		err = reason_of_step(step);
		group->late_steps.items[kept++] = *step;
	}
	group->late_steps.count = kept;
	return err;
}

int group_compare(struct rank_group *group)
{
	struct comparison comparison = {
		.group = group,
		.deviations = 2 + sqrt(2 * log((double)group->members.count)),
	};
	int err;

	if (group->members.count < 2)
		return 0;
	comparison.standings = calloc(group->members.count, sizeof(*comparison.standings));
	err = comparison.standings ? VEC_RESERVE(comparison.waits, group->members.count) : -ENOMEM;
	if (!err)
		compare_runs(&comparison);
	SPOOL_FOR(step, group->members.items[0]->findings->steps) {
		if (!err)
			err = compare_step(&comparison,
					   (struct interval){ step->start_ns, step->end_ns });
	}
	if (!err)
		err = name_slow_ranks(&comparison, group->members.count / 2);
	if (!err && group->outcome != GROUP_SLOW_RANK)
		err = name_slow_majority(&comparison);
	if (!err)
		err = list_late_steps(group);
	free(comparison.standings);
	VEC_FREE(comparison.waits);
	return err;
}
