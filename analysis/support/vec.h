/* Growable arrays. A zeroed one is empty. */
#pragma once

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/support/base.h"

#define VEC(type)                                                                                  \
	struct {                                                                                   \
		type *items;                                                                       \
		size_t count, capacity;                                                            \
	}

/* These return 0 or -ENOMEM, and may move the items. */
#define VEC_RESERVE(vec, total)                                                                    \
	((total) <= (vec).capacity                                                                 \
		 ? 0                                                                               \
		 : vec_grow(&(vec).items, &(vec).capacity, (total), sizeof(*(vec).items)))
/* The new item is worked out before any move, so it may be made from the old ones. */
#define VEC_PUSH(vec, ...)                                                                         \
	({                                                                                         \
		__typeof__(*(vec).items) vec_pushed = (__VA_ARGS__);                               \
		VEC_RESERVE(vec, (vec).count + 1) ? -ENOMEM                                        \
						  : ((vec).items[(vec).count++] = vec_pushed, 0);  \
	})

/* The last item itself, which must be there; and a pointer to it, or NULL. */
#define VEC_BACK(vec) ((vec).items[(vec).count - 1])
#define VEC_LAST(vec) ((vec).count && (vec).items ? &(vec).items[(vec).count - 1] : NULL)
/* NOLINTBEGIN(bugprone-macro-parentheses): `item` is being declared */
#define VEC_FOR(item, vec)                                                                         \
	for (__typeof__(&*(vec).items) item = (vec).items;                                         \
	     (vec).count && (item) < (vec).items + (vec).count; (item)++)
/* NOLINTEND(bugprone-macro-parentheses) */
#define VEC_SORT(vec, compare)                                                                     \
	((vec).count ? qsort((vec).items, (vec).count, sizeof(*(vec).items), compare) : (void)0)
#define VEC_DROP_FRONT(vec, dropped)                                                               \
	vec_drop_front((vec).items, &(vec).count, (dropped), sizeof(*(vec).items))
#define VEC_FREE(vec) (free((vec).items), (vec).items = NULL, (vec).count = (vec).capacity = 0)

/* In an array sorted by a 64-bit time field: how many items have it at or before `time_ns`. */
#define VEC_COUNT_UNTIL(vec, field, time_ns)                                                       \
	vec_count_until((vec).items, (vec).count, sizeof(*(vec).items),                            \
			offsetof(__typeof__(*(vec).items), field), (time_ns))

/* Those whose time lies in (range.start_ns, range.end_ns]. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `item` is being declared */
#define VEC_FOR_WITHIN(item, vec, field, range)                                                    \
	for (__typeof__(&*(vec).items) item =                                                      \
		     (vec).count ? (vec).items + VEC_COUNT_UNTIL(vec, field, (range).start_ns)     \
				 : NULL;                                                           \
	     (vec).count && (item) < (vec).items + (vec).count && (item)->field <= (range).end_ns; \
	     (item)++)
/* NOLINTEND(bugprone-macro-parentheses) */

int vec_grow(void *items_pointer, size_t *capacity, size_t total, size_t item_size);
void vec_drop_front(void *items, size_t *count, size_t dropped, size_t item_size);

static inline size_t vec_count_until(const void *items, size_t count, size_t item_size,
				     size_t field_offset, uint64_t time_ns)
{
	size_t low = 0;

	while (low < count) {
		size_t middle = low + (count - low) / 2;
		uint64_t value;

		memcpy(&value, (const char *)items + middle * item_size + field_offset,
		       sizeof(value));
		if (value <= time_ns)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}
