/* Turns the frames that the probes copied into names, remembering the code objects it has read. */
#pragma once

#include "analysis/trace/stacks.h"
#include "user/process/memory.h"
#include "user/python/build.h"

/* One more stands for those that were left out. */
#define PYTHON_MAX_NAMES (PYTHON_MAX_FRAMES + 1)

struct python_call {
	const char *function, *file;
	uint64_t first_argument;
};

/* Set `build` and one of the first two, and zero the rest. */
struct python_stacks {
	pid_t pid;
	const struct memory *memory;
	const struct python_build *build;
	struct map codes;
	size_t bytes;
};

/*
 * Names the frames, outermost first, and returns how many: 0 if none could be read. The texts hold
 * until the next call.
 */
size_t python_stack_name(struct python_stacks *stacks, const struct python_frame *frames,
			 size_t count, uint64_t now_ns, struct frame_name out[PYTHON_MAX_NAMES]);
/* Likewise, with each one's first local in place of its line. */
size_t python_stack_calls(struct python_stacks *stacks, const struct python_frame *frames,
			  size_t count, uint64_t now_ns, struct python_call out[PYTHON_MAX_FRAMES]);
void python_stacks_free(struct python_stacks *stacks);

/* A library's file from its folder of packages or its lib/python3 on; else the base name. */
const char *python_short_file(const char *path);
