#include "analysis/support/map.h"

#include <errno.h>
#include <stdlib.h>

static int grow(struct map *map)
{
	struct map grown = { .count = map->count, .capacity = MAX(16, map->capacity * 2) };

	grown.slots = calloc(grown.capacity, sizeof(*grown.slots));
	if (!grown.slots)
		return -ENOMEM;
	for (size_t i = 0; i < map->capacity; i++) {
		if (map->slots[i].used)
			*map_slot_for(&grown, map->slots[i].key) = map->slots[i];
	}
	free(map->slots);
	*map = grown;
	return 0;
}

uint64_t *map_add(struct map *map, uint64_t key)
{
	struct map_slot *slot;

	if (map->count * 2 >= map->capacity && grow(map))
		return NULL;
	slot = map_slot_for(map, key);
	*slot = (struct map_slot){ .key = key, .used = true };
	map->count++;
	return &slot->value;
}

int map_set(struct map *map, uint64_t key, uint64_t value)
{
	uint64_t *stored = map_insert(map, key);

	if (!stored)
		return -ENOMEM;
	*stored = value;
	return 0;
}

void *map_pointer(const struct map *map, uint64_t key)
{
	return (void *)(uintptr_t)map_get(map, key); // NOLINT(performance-no-int-to-ptr)
}

const struct map_slot *map_next(const struct map *map, const struct map_slot *slot)
{
	for (size_t at = slot ? slot - map->slots + 1 : 0; at < map->capacity; at++) {
		if (map->slots[at].used)
			return &map->slots[at];
	}
	return NULL;
}

void map_remove(struct map *map, uint64_t key)
{
	struct map_slot *hole = map->count ? map_slot_for(map, key) : NULL;
	size_t mask = map->capacity - 1;

	if (!hole || !hole->used)
		return;
	hole->used = false;
	map->count--;
	/* Later keys of the same run may have probed past the hole, so place them again. */
	for (size_t at = (hole - map->slots + 1) & mask; map->slots[at].used;
	     at = (at + 1) & mask) {
		struct map_slot moved = map->slots[at];

		map->slots[at].used = false;
		*map_slot_for(map, moved.key) = moved;
	}
}

void map_free(struct map *map)
{
	free(map->slots);
	*map = (struct map){ 0 };
}

uint64_t hash_bytes(const void *bytes, size_t size)
{
	uint64_t hash = size;

	for (size_t i = 0; i < size; i++)
		hash = hash_mix(hash, ((const unsigned char *)bytes)[i]);
	return hash;
}
