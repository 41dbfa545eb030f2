#include "analysis/support/intervals.h"

typedef VEC(char) any_layer;

uint64_t intervals_cover(const interval_list *list, struct interval range)
{
	uint64_t covered = 0;

	for (size_t i = VEC_COUNT_UNTIL(*list, end_ns, range.start_ns);
	     i < list->count && list->items[i].start_ns < range.end_ns; i++)
		covered += overlap_ns(range.start_ns, range.end_ns, list->items[i]);
	return covered;
}

int intervals_add(interval_list *list, struct interval added)
{
	struct interval *last = VEC_LAST(*list);

	if (added.start_ns >= added.end_ns)
		return 0;
	if (!last || last->end_ns < added.start_ns)
		return VEC_PUSH(*list, added);
	last->end_ns = MAX(last->end_ns, added.end_ns);
	return 0;
}

static int by_start(const void *a, const void *b)
{
	return COMPARE(((const struct interval *)a)->start_ns,
		       ((const struct interval *)b)->start_ns);
}

void intervals_merge(interval_list *list)
{
	size_t count = list->count;

	VEC_SORT(*list, by_start);
	list->count = 0;
	/* The union never outgrows what has been read, so this cannot fail. */
	for (size_t i = 0; i < count; i++)
		intervals_add(list, list->items[i]);
}

static inline struct interval extent_of(const char *items, size_t index, size_t item_size)
{
	struct interval extent;

	memcpy(&extent, items + index * item_size, sizeof(extent));
	return extent;
}

static inline void place(char *to, const char *item, size_t item_size, struct interval extent)
{
	/* Items are a few words long, which a call of memcpy() would take longer over. */
	for (size_t at = sizeof(extent); to != item && at < item_size; at += sizeof(uint64_t))
		memcpy(to + at, item + at, sizeof(uint64_t));
	memcpy(to, &extent, sizeof(extent));
}

void layer_settle(void *items, size_t *count, size_t item_size)
{
	size_t added = *count - 1, at = added;
	struct interval extent = extent_of(items, added, item_size);

	while (at && extent_of(items, at - 1, item_size).start_ns >= extent.start_ns &&
	       extent_of(items, at - 1, item_size).end_ns <= extent.end_ns)
		at--;
	if (at)
		extent.start_ns = MAX(extent.start_ns, extent_of(items, at - 1, item_size).end_ns);
	*count = at;
	if (extent.start_ns >= extent.end_ns)
		return;
	place((char *)items + at * item_size, (char *)items + added * item_size, item_size, extent);
	*count = at + 1;
}

static size_t merge_layers(char *out, const any_layer *base, const any_layer *top, size_t item_size)
{
	size_t count = 0, below = 0;
	uint64_t done_ns = 0;

	for (size_t above = 0; above <= top->count; above++) {
		struct interval cover = { UINT64_MAX, UINT64_MAX };

		if (above < top->count)
			cover = extent_of(top->items, above, item_size);
		for (; below < base->count; below++) {
			struct interval whole = extent_of(base->items, below, item_size);
			struct interval shown = { MAX(whole.start_ns, done_ns),
						  MIN(whole.end_ns, cover.start_ns) };

			if (shown.start_ns < shown.end_ns)
				place(out + count++ * item_size, base->items + below * item_size,
				      item_size, shown);
			if (whole.end_ns > cover.end_ns)
				break;
		}
		if (above < top->count)
			place(out + count++ * item_size, top->items + above * item_size, item_size,
			      cover);
		done_ns = cover.end_ns;
	}
	return count;
}

int layer_paint(void *base_vec, void *top_vec, size_t item_size)
{
	any_layer base, top, moved;
	size_t room;

	memcpy(&base, base_vec, sizeof(base));
	memcpy(&top, top_vec, sizeof(top));
	if (!top.count)
		return 0;
	/* Each item on top can split one below in two. With that lead, no unread one is lost. */
	room = 2 * top.count;
	if (base.count + room > base.capacity &&
	    vec_grow(&base.items, &base.capacity, base.count + room, item_size))
		return -ENOMEM;
	moved = (any_layer){ base.items + room * item_size, base.count, 0 };
	memmove(moved.items, base.items, base.count * item_size);
	base.count = merge_layers(base.items, &moved, &top, item_size);
	top.count = 0;
	memcpy(base_vec, &base, sizeof(base));
	memcpy(top_vec, &top, sizeof(top));
	return 0;
}
