#include "analysis/ranks/ranks.h"

#include <inttypes.h>

/* Part of a step would give a biased share, so a rank must be seen nearly whole or for long. */
#define SEEN_SHARE 0.8
#define SEEN_STEPS 4

double rank_wait_share(const struct rank *rank)
{
	const struct findings *findings = rank->findings;
	/* A server's pauses are outside all figures. */
	double working = (double)findings->active_ns /
			 (double)MAX(findings->active_ns + findings->no_work_ns, 1);

	return MIN(1, (double)rank->progress->wait_ns /
			      MAX((double)rank->progress->seen_ns * working, 1));
}

bool heads_were_seen(const struct findings *findings)
{
	double seen_ns = (double)findings->progress->seen_ns;

	return seen_ns > 0 &&
	       (seen_ns >= SEEN_SHARE * (double)findings->progress->covered_ns ||
		(findings->mean_step_ns > 0 && seen_ns >= SEEN_STEPS * findings->mean_step_ns));
}

bool rank_may_join(const struct rank *rank, const rank_list *others)
{
	VEC_FOR(other, *others) {
		if ((*other)->launch != rank->launch ||
		    (rank->number >= 0 && (*other)->number == rank->number))
			return false;
	}
	return rank->world_size != 1;
}

static void describe(struct findings *findings, struct rank *rank)
{
	const struct job *job = findings->job;
	const char *address = job_property(job, PROPERTY_ENV_PREFIX "MASTER_ADDR");
	const char *port = job_property(job, PROPERTY_ENV_PREFIX "MASTER_PORT");

	rank->findings = findings;
	rank->number = job_rank(job);
	rank->world_size = MAX(job_world_size(job), 0);
	rank->has_rendezvous = address && port;
	/* The first host may know itself by another name, so the address is not compared. */
	rank->launch =
		hash_mix(hash_mix(rank->number >= 0, rank->world_size), property_number(port, 0));
	rank->progress = findings->progress;
	rank->sequence = findings->sequence;
}

/* As for any verdict, the wait must be the rank's larger loss. */
static void mark_waiting(const struct rank_group *group)
{
	if (group->outcome != GROUP_SLOW_RANK && group->outcome != GROUP_TAKING_TURNS)
		return;
	VEC_FOR(member, group->members) {
		struct findings *findings = (*member)->findings;
		double share = rank_wait_share(*member);

		if (!(*member)->is_slow && findings->verdict != VERDICT_STUCK &&
		    findings->verdict != VERDICT_IDLE &&
		    (findings->verdict == VERDICT_COMMUNICATION ||
		     (share >= VERDICT_THRESHOLD && share > findings->starved_fraction)))
			findings->verdict = VERDICT_WAITING_FOR_PEER;
	}
}

static int64_t count_recorded(const struct ranks *ranks, const struct rank *rank)
{
	int64_t count = 0;

	VEC_FOR(other, ranks->all)
		count += other->launch == rank->launch;
	return count;
}

#define RECORD_ALL                                                                                 \
	"Record all ranks at the same time (`record -a` on each host), and give all captures to "  \
	"`report`."

static bool has_peer(const struct ranks *ranks, const struct rank *rank)
{
	VEC_FOR(other, ranks->all) {
		bool is_like = other->leader
				       ? other->leader == rank->leader
				       : other->progress->joins_groups &&
						 sequences_match(other->sequence, rank->sequence);

		if (other != rank && is_like)
			return true;
	}
	return false;
}

/* Says why a wait in communication could not be laid at anybody's door. */
static int note_limits(struct session *session, const struct rank *rank)
{
	int64_t recorded;

	if (rank->progress->joins_groups && !heads_were_seen(rank->findings) &&
	    session->jobs.count > 1 && !rank->findings->is_silent)
		return notes_add(&session->notes,
				 "Some ranks are compared with no other, as the tasks at the "
				 "heads of their queues were seen for too short a time. That "
				 "needs the driver's queue state; record more steps.");
	if (rank->findings->verdict != VERDICT_COMMUNICATION)
		return 0;
	recorded = count_recorded(session->ranks, rank);
	if (recorded < rank->world_size)
		return notes_add(&session->notes,
				 "The wait is for communication or a peer: %" PRId64
				 " of the job's %" PRId64
				 " ranks %s recorded, and one of the rest may be late. " RECORD_ALL,
				 recorded, rank->world_size, recorded == 1 ? "was" : "were");
	if (recorded == 1)
		return notes_add(&session->notes,
				 "The wait is for communication or a peer, and one rank "
				 "cannot tell which. " RECORD_ALL);
	if (has_peer(session->ranks, rank))
		return 0;
	return notes_add(&session->notes,
			 "Ranks that have no peer with the same operators are compared with "
			 "none. The stages of a pipeline differ, and wait for each other in its "
			 "bubbles even when all are healthy.");
}

int ranks_conclude(struct session *session)
{
	struct ranks *ranks = calloc(1, sizeof(*ranks));
	int err = ranks ? VEC_RESERVE(ranks->all, session->jobs.count) : -ENOMEM;

	ranks_free(session->ranks);
	session->ranks = ranks;
	for (size_t i = 0; !err && i < session->jobs.count; i++) {
		ranks->all.items[ranks->all.count++] = (struct rank){ 0 };
		describe(session->jobs.items[i], &ranks->all.items[i]);
	}
	if (!err)
		err = named_groups_form(ranks) ?: ranks_form_groups(ranks);
	for (size_t i = 0; !err && i < ranks->groups.count; i++) {
		err = group_compare(&ranks->groups.items[i]);
		mark_waiting(&ranks->groups.items[i]);
	}
	if (!err)
		err = ranks_find_hangs(ranks) ?: ranks_group_by_stack(ranks);
	for (size_t i = 0; !err && i < ranks->all.count; i++)
		err = note_limits(session, &ranks->all.items[i]);
	return err;
}

void ranks_free(struct ranks *ranks)
{
	if (!ranks)
		return;
	VEC_FOR(group, ranks->groups) {
		VEC_FREE(group->members);
		VEC_FREE(group->late_steps);
	}
	VEC_FOR(hang, ranks->hangs)
		VEC_FREE(hang->members);
	VEC_FOR(group, ranks->stack_groups)
		VEC_FREE(group->members);
	named_groups_free(&ranks->named_groups);
	VEC_FREE(ranks->stack_groups);
	VEC_FREE(ranks->all);
	VEC_FREE(ranks->groups);
	VEC_FREE(ranks->hangs);
	free(ranks);
}

static double suspicion(const struct ranks *ranks, const struct rank *rank)
{
	enum {
		STARVED = 1,
		SLOW = 3,
		STUCK = 5,
		DISSENTS = 7,
		MISSING = 9
	};
	const struct findings *findings = rank->findings;

	if (rank->is_missing)
		return MISSING;
	VEC_FOR(hang, ranks->hangs) {
		if (hang->dissenter == rank)
			return DISSENTS;
	}
	if (findings->verdict == VERDICT_STUCK || rank->is_in_hang)
		return STUCK;
	if (rank->is_slow)
		return SLOW + MIN(rank->late_share, 1);
	return (findings->verdict == VERDICT_HOST_BOUND) * STARVED + findings->starved_fraction;
}

struct findings *ranks_culprit(const struct session *session)
{
	const struct rank *worst = NULL;

	VEC_FOR(rank, session->ranks->all) {
		if (!worst || suspicion(session->ranks, rank) > suspicion(session->ranks, worst))
			worst = rank;
	}
	return worst ? worst->findings : NULL;
}
