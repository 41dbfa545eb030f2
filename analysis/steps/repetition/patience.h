/* How long to watch a loop before believing that no longer one lies around it. */
#pragma once

#include "analysis/steps/repetition/loop.h"

/* Returns 1 if a longer loop would have shown by now, 0 if not, or -ENOMEM. */
int patience_is_over(const struct loop *step);
