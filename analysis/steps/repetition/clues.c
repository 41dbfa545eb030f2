#include "analysis/steps/repetition/clues.h"

#include <math.h>

#define MANY_LAPS 6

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
	if (loop->rhythm.even_laps < MANY_LAPS && loop_coverage(loop) < 0.6)
		return false;
	return loop->update_kernels >= UPDATE_KERNELS || (loop->replays && loop->waits) ||
	       (loop->has_role[ROLE_SAMPLING] && loop->waits && clue_is_closed(loop)) ||
	       (loop->layered && loop->usual_kernels > 1 && (loop->waits || loop->copies));
}

bool clue_is_other_pass(const struct loop *loop, const struct lap_difference *difference)
{
	bool lacks_much = difference->missing >= 0.12 &&
			  difference->missing * (double)loop->usual_kernels > 1.5;
	bool has_new_layers = difference->new_repeats > difference->new_kernels / 2;

	if (loop->usual_kernels == 1)
		return difference->missing > 0;
	if (difference->repeated >= 0.25 && difference->surplus >= (loop->layered ? 0.25 : 1))
		return true;
	if (loop->layered)
		return lacks_much;
	/* A model's two ends may fill a lap between its layers too, but with kernels that run once.
	 */
	return (lacks_much && difference->new_kernels <= UPDATE_KERNELS + 1) ||
	       (difference->missing >= 0.12 && has_new_layers);
}

bool clue_completes_laps(const struct loop *loop, const struct lap_difference *difference)
{
	bool reads_back = difference->new_waits > 0.5 || difference->new_copies > 0.5;
	int needed = reads_back && !clue_lacks_update(loop) ? UPDATE_KERNELS : 1;

	if (clue_is_other_pass(loop, difference))
		return false;
	/*
	 * Where all kernels look the same, only their number can differ. In a long lap that reads
	 * its result back, that is more often a prefill than an optimizer.
	 */
	if (loop->usual_kernels == 1 &&
	    !(loop->layered && loop->waits && loop->copies && loop_coverage(loop) > 0.9) &&
	    fabs(difference->kernel_change) >= needed)
		return true;
	return difference->new_kernels >= MAX(needed, loop->update_kernels) - 0.5;
}
