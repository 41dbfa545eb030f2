#include "user/frameworks/dataset_tree.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "hal/abi/frameworks.h"

#define NAMESPACE "N9mindspore7dataset"
#define ENDING "OpE"
#define SHARED_POINTER_SIZE 16

/* Once an operator is destroyed, its class is the base one. */
static bool read_name(const struct memory *memory, uint64_t op, struct dataset_stage *stage)
{
	char mangled[96], *name;
	size_t length;

	memory_class_name(memory, op, mangled, sizeof(mangled));
	if (strncmp(mangled, NAMESPACE, strlen(NAMESPACE)) != 0)
		return false;
	length = strtoul(mangled + strlen(NAMESPACE), &name, 10);
	if (length < strlen(ENDING) || strlen(name) != length + 1 ||
	    strcmp(name + length + 1 - strlen(ENDING), ENDING) != 0)
		return false;
	snprintf(stage->name, sizeof(stage->name), "%.*s", (int)(length + 1 - strlen(ENDING)),
		 name);
	return strcmp(stage->name, "Dataset") != 0;
}

static bool read_stage(const struct memory *memory, uint64_t op, struct dataset_stage *stage)
{
	uint64_t queue = memory_word(memory, op + DATASET_OP_QUEUE), ends[2] = { 0 };
	int32_t numbers[2];

	if (!read_name(memory, op, stage) ||
	    memory_read(memory, op + DATASET_OP_QUEUE_SIZE, numbers, sizeof(numbers)) ||
	    (queue && memory_read(memory, queue + DATASET_QUEUE_HEAD, ends, sizeof(ends))))
		return false;
	stage->id = numbers[1];
	stage->capacity = queue ? memory_word(memory, queue + DATASET_QUEUE_CAPACITY) : 0;
	stage->head = ends[0];
	stage->tail = ends[1];
	/* Autotuning may have resized the queue. */
	return stage->id >= 0 && stage->id < MAX_STAGES && !queue == !numbers[0] &&
	       stage->capacity <= INT32_MAX && stage->tail - stage->head <= stage->capacity;
}

ssize_t dataset_tree_read(const struct memory *memory, const void *input, void *output, size_t room)
{
	uint64_t tree = memory_word(memory, *(const uint64_t *)input + DATASET_OP_TREE);
	uint64_t ops[MAX_STAGES] = { memory_word(memory, tree + DATASET_TREE_ROOT) };
	size_t count = 1, most = MIN(MAX_STAGES, room / sizeof(struct dataset_stage));
	struct dataset_stage *stages = output;

	stages[0].parent = -1;
	for (size_t at = 0; at < count; at++) {
		uint64_t children[2];

		if (memory_word(memory, ops[at] + DATASET_OP_TREE) != tree ||
		    !read_stage(memory, ops[at], &stages[at]) ||
		    memory_read(memory, ops[at] + DATASET_OP_CHILDREN, children, sizeof(children)))
			return -ENOENT;
		for (; children[0] < children[1]; children[0] += SHARED_POINTER_SIZE) {
			if (count == most)
				return -ENOENT;
			stages[count].parent = stages[at].id;
			ops[count++] = memory_word(memory, children[0]);
		}
	}
	return (ssize_t)(count * sizeof(*stages));
}
