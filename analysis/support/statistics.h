#pragma once

#include "analysis/support/vec.h"

typedef VEC(double) number_list;

/* Reorders the list. `share` is 0.5 for the median; an empty list gives 0. */
double quantile(number_list *numbers, double share);
