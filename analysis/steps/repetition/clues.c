#include "analysis/steps/repetition/clues.h"

#include <math.h>

bool clue_window_has(const struct sign_index *index, enum op_role role)
{
	VEC_FOR(seen, index->signs)
		if (seen->sign.type == SIGN_SYMBOL &&
		    history_role(index->history, seen->sign.symbol) == role)
			return true;
	return false;
}

bool clue_is_closed(const struct loop *loop)
{
	if (loop->has_role[ROLE_OPTIMIZER])
		return true;
	if (!loop->has_role[ROLE_SAMPLING] || clue_window_has(loop->index, ROLE_BACKWARD) ||
	    clue_window_has(loop->index, ROLE_OPTIMIZER))
		return false;
	return loop->has_role[ROLE_EMBEDDING] || loop->layered ||
	       !clue_window_has(loop->index, ROLE_EMBEDDING) || loop->copies;
}

bool clue_lacks_update(const struct loop *loop)
{
	return !loop->has_role[ROLE_OPTIMIZER] && loop->update_kernels == 0;
}

bool clue_runs_backward(const struct loop *loop)
{
	return loop->has_backward_thread || loop->has_role[ROLE_BACKWARD];
}

bool clue_stands_alone(const struct loop *loop)
{
	return loop->update_kernels >= UPDATE_KERNELS ||
	       (loop->layered && (loop->waits || loop->copies));
}

bool clue_is_other_pass(const struct loop *loop, const struct lap_difference *difference)
{
	if (loop->usual_kernels == 1)
		return difference->missing > 0;
	return (difference->missing >= 0.12 &&
		difference->missing * (double)loop->usual_kernels > 1.5) ||
	       (difference->repeated >= 0.25 && difference->surplus >= (loop->layered ? 0.25 : 1));
}

bool clue_completes_laps(const struct loop *loop, const struct lap_difference *difference)
{
	bool reads_back = difference->new_waits > 0.5 || difference->new_copies > 0.5;
	int needed = reads_back && !clue_lacks_update(loop) ? UPDATE_KERNELS : 1;

	if (clue_is_other_pass(loop, difference))
		return false;
	/* Where all kernels look the same, only their number can differ. */
	if (loop->usual_kernels == 1 && fabs(difference->kernel_change) >= needed)
		return true;
	return difference->new_kernels >= MAX(needed, loop->update_kernels) - 0.5;
}
