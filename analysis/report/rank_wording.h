/* The sentences about ranks that the text and the JSON report share. */
#pragma once

#include "analysis/ranks/ranks.h"
#include "analysis/report/wording.h"

/* "rank 3 (pid 4242 on node7)", or "NPU 3 (rank unknown, pid 4242 on node7)" */
struct sentence word_rank(const struct rank *rank);
/* Empty where none is known. */
struct sentence word_reason_culprit(const struct rank *rank, const struct reason *reason);
struct sentence word_reason(const struct rank *rank, const struct reason *reason);
struct sentence word_group(const struct rank_group *group);
struct sentence word_standstill(const struct rank *rank);
struct sentence word_hang(const struct hang *hang);

/* In a hang: the one that its device is in, else the last that its host called. May be NULL. */
static inline const struct span *rank_last_collective(const struct rank *rank)
{
	if (rank->standstill == STILL_IN_COLLECTIVE)
		return &rank->progress->head_call;
	return rank->progress->calls ? &rank->progress->last_call : NULL;
}
