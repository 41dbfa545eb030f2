/* Which of a job's nested loops is the step. */
#pragma once

#include "analysis/steps/repetition/loop.h"

/*
 * Fills a zeroed loop with the step, which the caller frees. With `ongoing`, it or a loop around it
 * must last to the window's end. Returns 1, 0 if nothing repeats, or -ENOMEM.
 */
int nesting_find_step(const struct sign_index *index, bool ongoing, struct loop *step);
