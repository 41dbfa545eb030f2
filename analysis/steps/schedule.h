/* The vendor profilers' schedule: which steps are kept. */
#pragma once

#include "analysis/support/base.h"

struct schedule {
	uint32_t skip_first, wait, warmup;
	uint32_t active; /* 0: there is no schedule */
	uint32_t repeat; /* 0: endless */
	bool skip_first_wait;
};

enum step_action {
	STEP_SKIP,
	STEP_WARM_UP,
	STEP_KEEP,
	STEP_KEEP_AND_SAVE
};

/* `step` counts from 0. */
enum step_action schedule_action(const struct schedule *schedule, uint64_t step);
/* Whether neither this step nor any later one is kept. */
bool schedule_is_over(const struct schedule *schedule, uint64_t step);

static inline bool schedule_keeps(const struct schedule *schedule, uint64_t step)
{
	enum step_action action = schedule_action(schedule, step);

	return action == STEP_KEEP || action == STEP_KEEP_AND_SAVE;
}
