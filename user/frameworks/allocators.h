/* Reads the totals of a framework's caching allocator, with no probe. */
#pragma once

#include "hal/abi/gauges.h"
#include "user/process/library.h"
#include "user/process/memory.h"

struct allocator_place {
	uint64_t variable; /* that points to it */
	uint64_t statics[MAX_STATICS]; /* MindSpore's count of mapped pages is at one of these */
};

struct allocator_totals {
	uint64_t values[GAUGE_VALUES]; /* by enum tensor_value */
	uint64_t address; /* of MindSpore's */
};

/* Both take a place and give the totals, or -ENOENT unless the self-check passes. */
memory_inspector torch_allocator_read, mindspore_pool_read;
