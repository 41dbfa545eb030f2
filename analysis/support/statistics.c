#include "analysis/support/statistics.h"

/* Past this many rounds the pivots have been unlucky, or chosen by a hostile file. */
#define MAX_ROUNDS 64

static int by_value(const void *a, const void *b)
{
	return COMPARE(*(const double *)a, *(const double *)b);
}

/* Puts the item of that rank in its place, with none smaller after it. Sorting would cost more. */
static void select_rank(double *items, ptrdiff_t count, ptrdiff_t rank)
{
	ptrdiff_t low = 0, high = count - 1;

	for (int round = 0; low < high && round < MAX_ROUNDS; round++) {
		double pivot = items[rank];
		ptrdiff_t left = low, right = high;

		while (left <= right) {
			double moved;

			while (items[left] < pivot)
				left++;
			while (items[right] > pivot)
				right--;
			if (left > right)
				break;
			moved = items[left];
			items[left++] = items[right];
			items[right--] = moved;
		}
		if (right < rank)
			low = left;
		if (left > rank)
			high = right;
	}
	if (low < high)
		qsort(items + low, high - low + 1, sizeof(*items), by_value);
}

double quantile(number_list *numbers, double share)
{
	double position, next;
	size_t below;

	if (!numbers->count)
		return 0;
	position = share * (double)(numbers->count - 1);
	below = (size_t)position;
	select_rank(numbers->items, (ptrdiff_t)numbers->count, (ptrdiff_t)below);
	next = VEC_BACK(*numbers);
	for (size_t i = below + 1; i < numbers->count; i++)
		next = MIN(next, numbers->items[i]);
	return numbers->items[below] + (position - (double)below) * (next - numbers->items[below]);
}
