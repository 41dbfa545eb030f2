/* What comparing the ranks of distributed jobs shows. See docs/ranks.md. */
#pragma once

#include "analysis/ranks/progress.h"
#include "analysis/ranks/sequence.h"
#include "analysis/verdict/session.h"

/* Why a rank reached its collectives after the others. */
struct reason {
	bool is_host; /* else its device was busy for longer */
	enum cause cause;
	struct slice slice; /* the longest of that cause; empty where the whole run is meant */
};

enum standstill {
	STILL_UNKNOWN,
	STILL_IN_COLLECTIVE,
	STILL_IN_OLD_TASK, /* one that was sent before the recording */
	STILL_IN_OTHER_TASK,
	STILL_EMPTY,
	STILL_EXITED,
};

/* One job. */
struct rank {
	struct findings *findings;
	int number; /* -1: unknown */
	int64_t world_size; /* 0: unknown */
	uint64_t launch; /* the same in all ranks of one distributed job */
	bool has_rendezvous; /* so `launch` is that job's alone */
	const struct progress *progress;
	const struct sequence *sequence;

	const struct rank *leader; /* the first of its group; NULL if it is in none */
	bool is_lined_up;
	int64_t offset_ns; /* its clock less its leader's */
	double late_share; /* of the time, by which it trails the typical rank */
	bool is_slow;
	struct reason reason; /* if slow */

	bool is_in_hang, is_missing;
	enum standstill standstill;
};

typedef VEC(struct rank *) rank_list;

struct late_step {
	struct rank *rank;
	const struct rank *peer; /* one that waited as long as most */
	struct interval extent; /* on the leader's clock */
	int64_t index; /* as the late rank counts; -1 if it lies in none of its steps */
	uint64_t late_ns;
	struct reason reason;
};

enum group_outcome {
	GROUP_ALONE,
	GROUP_BALANCED,
	GROUP_SLOW_RANK,
	GROUP_TAKING_TURNS,
};

/* Ranks of one job that run the same operators, or do most of their collectives together. */
struct rank_group {
	rank_list members;
	enum group_outcome outcome;
	const struct rank *slowest; /* with GROUP_SLOW_RANK */
	size_t slow_count;
	double late_share; /* of the time, in which the typical rank waits for a late one */
	double wait_share; /* of the typical rank, in communication */
	size_t compared_steps;
	VEC(struct late_step) late_steps; /* the worst few that no slow rank accounts for */
};

struct hang {
	rank_list members;
	size_t missing;
	/* One that waits in a collective, and a member of that group that is not in the same. */
	const struct rank *waiter, *dissenter;
	bool is_certain; /* else its ranks have stood still too briefly to be called stuck */
};

/* Jobs that have stopped, and whose main threads have the same stack. */
struct stack_group {
	rank_list members;
	uint64_t hash;
};

struct ranks {
	VEC(struct rank) all; /* as in `session.jobs` */
	VEC(struct rank_group) groups;
	named_groups named_groups;
	VEC(struct hang) hangs;
	VEC(struct stack_group)
	stack_groups; /* the smallest first; none unless several have stopped */
};

/* Sets `session.ranks`, turns verdicts into VERDICT_WAITING_FOR_PEER, and adds notes. */
int ranks_conclude(struct session *session);
void ranks_free(struct ranks *ranks); /* accepts NULL */

/* The job to look at first; NULL if there is none. */
struct findings *ranks_culprit(const struct session *session);

/* Of the thread that drives it, if it has stopped; else 0. */
uint32_t rank_stack(const struct rank *rank);
/* Of the collective that it stands still in; else NULL. */
const char *rank_waiting_group(const struct rank *rank);
double rank_wait_share(const struct rank *rank);
/* By their variables, the rank and these others may be parts of one job. */
bool rank_may_join(const struct rank *rank, const rank_list *others);
/* Enough of its queue heads were known to say how long it waits. */
bool heads_were_seen(const struct findings *findings);

/* The stages of ranks_conclude(), in order. */
int ranks_form_groups(struct ranks *ranks);
int group_compare(struct rank_group *group);
int ranks_find_hangs(struct ranks *ranks);
int ranks_group_by_stack(struct ranks *ranks);

/* reasons.c */
struct reason reason_of_run(const struct rank *rank, const struct rank *peer);
int reason_of_step(struct late_step *step);
