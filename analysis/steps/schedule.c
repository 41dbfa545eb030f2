#include "analysis/steps/schedule.h"

static uint64_t cycle_length(const struct schedule *schedule)
{
	return (uint64_t)schedule->wait + schedule->warmup + schedule->active;
}

static uint64_t position_of(const struct schedule *schedule, uint64_t step)
{
	return step - schedule->skip_first + (schedule->skip_first_wait ? schedule->wait : 0);
}

bool schedule_is_over(const struct schedule *schedule, uint64_t step)
{
	return schedule->repeat && step >= schedule->skip_first &&
	       position_of(schedule, step) / cycle_length(schedule) >= schedule->repeat;
}

enum step_action schedule_action(const struct schedule *schedule, uint64_t step)
{
	uint64_t phase;

	if (step < schedule->skip_first || schedule_is_over(schedule, step))
		return STEP_SKIP;
	phase = position_of(schedule, step) % cycle_length(schedule);
	if (phase < schedule->wait)
		return STEP_SKIP;
	if (phase < (uint64_t)schedule->wait + schedule->warmup)
		return STEP_WARM_UP;
	return phase == cycle_length(schedule) - 1 ? STEP_KEEP_AND_SAVE : STEP_KEEP;
}
