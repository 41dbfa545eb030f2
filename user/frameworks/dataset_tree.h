/* Reads the tree of operators behind a MindSpore dataset. */
#pragma once

#include "user/process/memory.h"

#define MAX_STAGES 64

struct dataset_stage {
	char name[32]; /* "Map" */
	int32_t id, parent; /* -1 for the root */
	uint64_t capacity, head, tail; /* of its output queue; all 0 if it has none */
};

/* Takes the address of any operator, and gives all stages, the root first; or -ENOENT. */
memory_inspector dataset_tree_read;
