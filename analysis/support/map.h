/* A hash map from 64-bit keys to 64-bit values. A zeroed one is empty. */
#pragma once

#include "analysis/support/base.h"

struct map_slot {
	uint64_t key, value;
	bool used;
};

struct map {
	struct map_slot *slots;
	size_t count, capacity;
};

static inline uint64_t hash_mix(uint64_t seed, uint64_t value)
{
	uint64_t mixed = (seed ^ value) * 0x9e3779b97f4a7c15ULL;

	return (mixed ^ (mixed >> 32)) + 0x632be59bd9b4e019ULL;
}

/* Where a key is or would go, in a map that has slots. */
static inline struct map_slot *map_slot_for(const struct map *map, uint64_t key)
{
	size_t at = hash_mix(0, key) & (map->capacity - 1);

	while (map->slots[at].used && map->slots[at].key != key)
		at = (at + 1) & (map->capacity - 1);
	return &map->slots[at];
}

/* The value of a key, or NULL. The pointer holds until the next insertion or removal. */
static inline uint64_t *map_find(const struct map *map, uint64_t key)
{
	struct map_slot *slot = map->count ? map_slot_for(map, key) : NULL;

	return slot && slot->used ? &slot->value : NULL;
}

/* 0 for a missing key. */
static inline uint64_t map_get(const struct map *map, uint64_t key)
{
	const uint64_t *value = map_find(map, key);

	return value ? *value : 0;
}

/* For a key that is not there. */
uint64_t *map_add(struct map *map, uint64_t key);

/* As map_find(), adding the key with the value 0 if it is new. NULL: out of memory. */
static inline uint64_t *map_insert(struct map *map, uint64_t key)
{
	return map_find(map, key) ?: map_add(map, key);
}

int map_set(struct map *map, uint64_t key, uint64_t value);
/* For maps whose values are pointers. */
void *map_pointer(const struct map *map, uint64_t key);
void map_remove(struct map *map, uint64_t key);
void map_free(struct map *map);

/* Visits the used slots. The body must neither insert nor remove. */
#define MAP_FOR(slot, map)                                                                         \
	for (const struct map_slot *(slot) = map_next(&(map), NULL); (slot);                       \
	     (slot) = map_next(&(map), slot))

const struct map_slot *map_next(const struct map *map, const struct map_slot *slot);

uint64_t hash_bytes(const void *bytes, size_t size);

static inline uint64_t key_pair(uint32_t high, uint32_t low)
{
	return (uint64_t)high << 32 | low;
}
