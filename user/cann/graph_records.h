/* The records that the runtime keeps on the heap, one for each kernel of a captured graph. */
#pragma once

#include "user/cann/cache_entry.h"

/* Its magic number, level and type. */
#define GRAPH_RECORD_SIGNATURE "\x5a\x5a\x88\x13\x25\x03\x00\x00"
#define GRAPH_RECORD_SIGNATURE_SIZE 8

struct graph_record {
	uint32_t model, stream, task;
	struct cached_kernel kernel;
};

/* Of the one whose signature is at `address`. False if it fails the check of its layout. */
bool graph_record_read(const struct memory *memory, uint64_t address, struct graph_record *out);
/* The id by which the records know a graph. */
uint32_t graph_model_read(const struct memory *memory, uint64_t handle);
