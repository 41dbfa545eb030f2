/* Stretches of time, and layers of them. */
#pragma once

#include "analysis/support/vec.h"

struct interval {
	uint64_t start_ns, end_ns;
};

typedef VEC(struct interval) interval_list;

#define ALL_TIME ((struct interval){ 0, UINT64_MAX })

static inline uint64_t overlap_ns(uint64_t start_ns, uint64_t end_ns, struct interval other)
{
	start_ns = MAX(start_ns, other.start_ns);
	end_ns = MIN(end_ns, other.end_ns);
	return end_ns > start_ns ? end_ns - start_ns : 0;
}

/* Its start is not before its end if they have nothing in common. */
static inline struct interval interval_within(struct interval a, struct interval b)
{
	return (struct interval){ MAX(a.start_ns, b.start_ns), MIN(a.end_ns, b.end_ns) };
}

/* How much of `range` a sorted, disjoint list covers. */
uint64_t intervals_cover(const interval_list *list, struct interval range);
/* Adds to such a list an interval that starts no earlier than any before. Returns 0 or -ENOMEM. */
int intervals_add(interval_list *list, struct interval added);
/* Turns any list into its union, which is sorted and disjoint. */
void intervals_merge(interval_list *list);

/*
 * A layer is a VEC of sorted, disjoint items that each begin with `start_ns` and `end_ns`, and so
 * are a whole number of 64-bit words long.
 *
 * LAYER_ADD appends an item. It replaces earlier ones that it contains, and is cut where it
 * overlaps another. LAYER_PAINT puts `top` over `base`, of which what shows through stays, and
 * empties `top`. Both return 0 or -ENOMEM.
 */
#define LAYER_ADD(layer, ...)                                                                      \
	({                                                                                         \
		int layer_err = VEC_PUSH(layer, __VA_ARGS__);                                      \
		const __typeof__(*(layer).items) *layer_top = layer_err ? NULL : &VEC_BACK(layer); \
		if (layer_top &&                                                                   \
		    (layer_top->start_ns >= layer_top->end_ns ||                                   \
		     ((layer).count > 1 && layer_top[-1].end_ns > layer_top->start_ns)))           \
			layer_settle((layer).items, &(layer).count, sizeof(*layer_top));           \
		layer_err;                                                                         \
	})
#define LAYER_PAINT(base, top) layer_paint(&(base), &(top), sizeof(*(base).items))

void layer_settle(void *items, size_t *count, size_t item_size);
int layer_paint(void *base_vec, void *top_vec, size_t item_size);
