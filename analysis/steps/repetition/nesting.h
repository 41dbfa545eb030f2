/* Which of a job's nested loops is the step, and how long to watch before believing it. */
#pragma once

#include "analysis/steps/repetition/loop.h"

/*
 * Fills a zeroed loop with the step, which the caller frees. With `ongoing`, only loops that last
 * to the window's end count. Returns 1, 0 if nothing repeats, or -ENOMEM.
 */
int nesting_find_step(const struct sign_index *index, bool ongoing, struct loop *step);

/* Returns 1 if a longer loop around this one would have shown by now, 0 if not, or -ENOMEM. */
int nesting_is_settled(const struct loop *step);

/* Whether a lap has a backward pass and no optimizer. */
bool nesting_lacks_update(const struct loop *loop);
