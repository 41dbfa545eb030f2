/* Finds where each item of a sequence stands in a model of it, whose layers may all look alike. */
#pragma once

#include "analysis/support/vec.h"

typedef VEC(uint32_t) token_list;

struct reference {
	token_list tokens;
	bool is_cyclic;
	/* Places this far apart are the same in two steps. Between closer ones, no guess is made.
	 */
	size_t period;
	/* Where the tokens alone leave a doubt: the items that are known to begin a step, in order.
	 */
	token_list starts;
	size_t step_length;
};

/* For `tokens` that make up so many steps, which may be 0. */
static inline size_t reference_period(size_t tokens, size_t steps)
{
	return steps ? tokens / steps * 3 / 4 : SIZE_MAX;
}

/* Sets each of `places` to 1 + its token's place, or 0. Of equal ones it takes the last. */
int align(const struct reference *model, const token_list *tokens, uint32_t *places);
