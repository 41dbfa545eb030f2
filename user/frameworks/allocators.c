#include "user/frameworks/allocators.h"

#include <errno.h>
#include <string.h>

#define OBJECT_WORDS 64
#define MOST_DEVICES 64
/* The job changes the figures while they are read. */
#define TRIES 3
#define SMALLEST_PAGE (2ULL << 20)
#define LARGEST_PAGE (1ULL << 30)

/* For both pools together, then for the small and the large one. */
typedef struct {
	int64_t current, peak, allocated, freed;
} statistic[3];

struct device_statistics {
	statistic counts[4], allocated, reserved, active, inactive_split, requested;
	int64_t retries;
};

static bool adds_up(const statistic pools)
{
	return pools[1].current >= 0 && pools[2].current >= 0 &&
	       (uint64_t)pools[0].current == (uint64_t)pools[1].current + pools[2].current &&
	       pools[0].current >= 0 && pools[0].peak >= pools[0].current;
}

static bool add_device(const struct memory *memory, uint64_t address, uint64_t *values)
{
	struct device_statistics device;

	if (memory_read(memory, address, &device, sizeof(device)) || !adds_up(device.counts[0]) ||
	    !adds_up(device.allocated) || !adds_up(device.reserved) || !adds_up(device.active) ||
	    device.allocated[0].current > device.reserved[0].current ||
	    !device.allocated[0].current != !device.counts[0][0].current)
		return false;
	values[TENSORS_ALLOCATED] += device.allocated[0].current;
	values[TENSORS_PEAK] += device.allocated[0].peak;
	values[TENSORS_RESERVED] += device.reserved[0].current;
	values[TENSORS_ACTIVE] += device.active[0].current;
	values[TENSORS_FRAGMENTED] += device.inactive_split[0].current;
	values[TENSORS_RELEASED] += device.reserved[0].freed;
	values[TENSORS_RETRIES] += device.retries;
	return true;
}

/* Takes a vector of each device's allocator, whose statistics follow a mutex. */
static bool read_devices(const struct memory *memory, const uint64_t *vector, size_t mutex_size,
			 struct allocator_totals *out)
{
	uint64_t devices[MOST_DEVICES], size = vector[1] - vector[0];

	*out = (struct allocator_totals){ 0 };
	if (!size || size > sizeof(devices) || vector[2] < vector[1] ||
	    memory_read(memory, vector[0], devices, size))
		return false;
	for (size_t i = 0; i < size / sizeof(*devices); i++) {
		if (!add_device(memory, devices[i] + mutex_size, out->values))
			return false;
	}
	return out->values[TENSORS_RESERVED];
}

ssize_t torch_allocator_read(const struct memory *memory, const void *input, void *output,
			     size_t room)
{
	const struct allocator_place *place = input;
	uint64_t words[OBJECT_WORDS / 2];

	if (memory_read(memory, memory_word(memory, place->variable), words, sizeof(words)))
		return -ENOENT;
	for (int try = 0; try < TRIES; try++) {
		for (size_t at = 0; at + 3 <= ARRAY_SIZE(words); at++) {
			/* x86-64's mutex, then aarch64's. */
			if (read_devices(memory, words + at, 40, output) ||
			    read_devices(memory, words + at, 48, output))
				return (ssize_t)room;
		}
	}
	return -ENOENT;
}

struct pool_statistics {
	uint64_t used, peak, taken, custom, used_by_events, unmapped, recent_peak, reserved_peak;
};

/* The pool holds them by a shared pointer, whose count's class gives them away. */
static uint64_t find_statistics(const struct memory *memory, uint64_t base)
{
	uint64_t pool =
		base + memory_word(memory, memory_word(memory, base) - 2 * sizeof(uint64_t));
	uint64_t words[OBJECT_WORDS];
	char name[128];

	if (memory_read(memory, pool, words, sizeof(words)))
		return 0;
	for (size_t at = 0; at + 1 < ARRAY_SIZE(words); at++) {
		if (words[at] != words[at + 1] + 2 * sizeof(uint64_t))
			continue;
		memory_class_name(memory, words[at + 1], name, sizeof(name));
		if (strstr(name, "6device7MemStat"))
			return words[at];
	}
	return 0;
}

/* With virtual memory, the pool takes addresses far beyond the pages that it maps. */
static uint64_t reserved_by(const struct memory *memory, const struct allocator_place *place,
			    const struct pool_statistics *pool)
{
	if (pool->taken + pool->custom <= pool->reserved_peak && !pool->unmapped)
		return pool->taken + pool->custom;
	for (size_t i = 0; i < MAX_STATICS && place->statics[i]; i++) {
		uint64_t page = memory_word(memory, place->statics[i] + sizeof(uint64_t));
		uint64_t pages = memory_word(memory, place->statics[i] + 3 * sizeof(uint64_t));

		if (page && page <= LARGEST_PAGE && page % SMALLEST_PAGE == 0 &&
		    pages <= pool->reserved_peak / page &&
		    pages * page + pool->custom >= pool->used)
			return pages * page + pool->custom;
	}
	return GAUGE_UNKNOWN;
}

ssize_t mindspore_pool_read(const struct memory *memory, const void *input, void *output,
			    size_t room)
{
	const struct allocator_place *place = input;
	struct allocator_totals *out = output;
	struct pool_statistics pool;

	out->address = find_statistics(memory, memory_word(memory, place->variable));
	if (memory_read(memory, out->address, &pool, sizeof(pool)) ||
	    pool.recent_peak > pool.peak || !pool.peak)
		return -ENOENT;
	memset(out->values, 0xff, sizeof(out->values));
	out->values[TENSORS_ALLOCATED] = pool.used;
	out->values[TENSORS_PEAK] = MAX(pool.recent_peak, pool.used);
	out->values[TENSORS_RESERVED] = reserved_by(memory, place, &pool);
	out->values[TENSORS_ACTIVE] = pool.used + pool.used_by_events;
	return (ssize_t)room;
}
