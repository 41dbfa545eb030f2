/* Turns the frames that the probes copied into text, remembering the code objects it has read. */
#pragma once

#include "analysis/support/map.h"
#include "user/python/build.h"
#include "user/python/memory.h"

#define PYTHON_STACK_SIZE 32768

/* Set the first two, and zero the rest. */
struct python_stacks {
	const struct memory *memory;
	const struct python_build *build;
	struct map codes;
	size_t bytes;
};

/*
 * Writes "function (file:line)" for each frame, outermost first, joined by ";", and returns where
 * in `out` that starts. It is empty if no frame could be read.
 */
const char *python_stack_text(struct python_stacks *stacks, const struct python_frame *frames,
			      size_t count, uint64_t now_ns, char out[PYTHON_STACK_SIZE]);
void python_stacks_free(struct python_stacks *stacks);

/* A library's file from its folder of packages or its lib/python3 on; else the base name. */
const char *python_short_file(const char *path);
