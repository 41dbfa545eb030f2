/* Chooses whom to name among all that a cause's time was blamed on. */
#pragma once

#include "analysis/causes/chain.h"
#include "analysis/verdict/findings.h"

/* For a blame table. All threads of another process are one culprit. */
uint64_t culprit_key(const struct job *job, const struct slice *slice);
/* Adds up what lies behind some starved time: the end of its chain of waits, and its flags. */
int culprits_follow(struct findings *findings, struct chain *chain, const struct path_step *step,
		    double starved_ns);

/* As blame_top(), but threads and processes that share a name count together. */
const struct blame *blame_main_culprit(const struct findings *findings, enum cause cause);
/* How many other culprits of its cause have its name. */
size_t blame_namesakes(const struct findings *findings, const struct blame *blame);
/* What most held up the main culprit of `cause` in turn, at its main line; or NULL. */
const struct blame *blame_behind_culprit(const struct findings *findings, enum cause cause);
