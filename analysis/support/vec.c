#include "analysis/support/vec.h"

int vec_grow(void *items_pointer, size_t *capacity, size_t total, size_t item_size)
{
	size_t grown = MAX(MAX(total, 8), *capacity + *capacity / 2);
	void *items;

	memcpy(&items, items_pointer, sizeof(items));
	items = reallocarray(items, grown, item_size);
	if (!items)
		return -ENOMEM;
	memcpy(items_pointer, &items, sizeof(items));
	*capacity = grown;
	return 0;
}

void vec_drop_front(void *items, size_t *count, size_t dropped, size_t item_size)
{
	if (!dropped)
		return;
	*count -= dropped;
	memmove(items, (char *)items + dropped * item_size, *count * item_size);
}
