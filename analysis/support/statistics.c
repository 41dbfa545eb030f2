#include "analysis/support/statistics.h"

static int by_value(const void *a, const void *b)
{
	return COMPARE(*(const double *)a, *(const double *)b);
}

double quantile(number_list *numbers, double share)
{
	double position;
	size_t below;

	if (!numbers->count)
		return 0;
	VEC_SORT(*numbers, by_value);
	position = share * (double)(numbers->count - 1);
	below = (size_t)position;
	if (below + 1 >= numbers->count)
		return numbers->items[below];
	return numbers->items[below] +
	       (position - (double)below) * (numbers->items[below + 1] - numbers->items[below]);
}
