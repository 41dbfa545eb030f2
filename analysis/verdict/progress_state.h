/* Whether a job had stopped when the recording ended. All need the last window at hand. */
#pragma once

#include "analysis/verdict/findings.h"

/* A shorter silence is no hang, unless it has reached --idle-timeout. */
#define SHORTEST_HANG_NS (2 * NS_PER_S)

bool has_fallen_silent(const struct findings *findings);
/* Of a job that has. */
enum verdict judge_silence(const struct findings *findings);
bool may_be_sinking(const struct findings *findings);
int findings_list_waits(struct findings *findings);
