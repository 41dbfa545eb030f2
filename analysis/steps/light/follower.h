/* Follows a job's steps by its syncs and its queues' tails, once a burst has shown their pattern.
 */
#pragma once

#include "analysis/steps/light/pattern.h"

/* A zeroed one follows nothing. */
struct step_follower {
	struct step_pattern pattern;
	uint64_t boundary_ns; /* the last */
	int64_t least, most; /* the tails' count at that boundary lies between these */
	uint32_t anchors; /* since then */
	uint64_t called_ns; /* the calls up to then are taken */
	struct tail_reading before[2]; /* the last sweep that was taken, and the one before it */
	bool is_in_phase; /* all has gone as the pattern says */
	bool is_lost; /* the pattern no longer shows where a step ends */
	VEC(struct followed_step) steps; /* for the caller to take */
};

/* Starts over at the end of `steps`; see step_pattern_learn(). */
int step_follower_learn(struct step_follower *follower, const struct job *job,
			const interval_list *steps, unsigned sources);
/* Reads what the job has gained. All its sends since `probed_ns` are there. */
int step_follower_poll(struct step_follower *follower, const struct job *job, uint64_t probed_ns);
/* The class of the task at a queue's head, as a QUEUE_AT_* flag; 0 if that is not known. */
uint16_t step_follower_head(const struct step_follower *follower, const struct job *job,
			    const struct event *sample);
void step_follower_free(struct step_follower *follower);

static inline bool step_follower_can_follow(const struct step_follower *follower)
{
	return follower->pattern.is_steady || follower->pattern.anchors;
}
