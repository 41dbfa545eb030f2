/*
 * The stacks of a trace, as a tree: each frame leads to its caller, and a stack is the index of its
 * innermost frame. 0 is the empty stack. Equal stacks have the same index.
 */
#pragma once

#include "analysis/support/map.h"
#include "analysis/support/vec.h"
#include "bpf/events.h"

/* A deeper stack loses its outer frames. The recorder's own limits are lower. */
#define MAX_STACK_DEPTH 512
#define FRAME_TEXT_SIZE 1024

/* All that tells one frame from another of the same caller. */
struct frame_name {
	const char *function; /* "" in native code that has no symbol */
	const char *file; /* of the source; for native code, the library's base name */
	uint32_t line; /* 0: unknown */
	enum frame_kind kind;
};

struct function {
	char *name, *file;
	enum frame_kind kind;
	bool is_own; /* Python of the job's, and not of an installed package or the standard library
		      */
};

struct frame {
	uint32_t caller, function, line, depth;
	uint32_t shown; /* see stack_line() */
};

/* A zeroed one is empty. */
struct stacks {
	VEC(struct frame) frames; /* a caller comes before its callees */
	VEC(struct function) functions;
	struct map frame_by_key, function_by_key;
	struct map frame_by_id; /* as the events number them */
};

/* Returns the stack, or 0 without memory. The texts must be printable, and are copied. */
uint32_t stacks_add(struct stacks *stacks, uint32_t caller, const struct frame_name *name);
/* Keeps the stacks that `table` marks or whose id is `live`, and puts each new index in `table`. */
int stacks_sweep(struct stacks *stacks, uint32_t *table, const struct map *live);
void stacks_free(struct stacks *stacks);

/* These three take no empty stack. */
static inline const struct frame *stack_frame(const struct stacks *stacks, uint32_t stack)
{
	return &stacks->frames.items[stack];
}

static inline const struct function *stack_function(const struct stacks *stacks, uint32_t stack)
{
	return &stacks->functions.items[stack_frame(stacks, stack)->function];
}

struct frame_name stack_name(const struct stacks *stacks, uint32_t stack);

/* The innermost frame of the job's own code; failing that, of any Python; else 0. */
static inline uint32_t stack_line(const struct stacks *stacks, uint32_t stack)
{
	return stack ? stack_frame(stacks, stack)->shown : 0;
}

/* The same for all frames at one line, whoever called them; 0 for none. */
static inline uint64_t stack_line_key(const struct stacks *stacks, uint32_t stack)
{
	const struct frame *frame =
		stack_line(stacks, stack) ? stack_frame(stacks, stack_line(stacks, stack)) : NULL;

	return frame ? key_pair(1 + frame->function, frame->line) : 0;
}

/* Whether `part` is in the name of any of its functions. */
bool stack_has_function(const struct stacks *stacks, uint32_t stack, const char *part);
/* Lists its frames, outermost first, and returns how many. */
size_t stack_unfold(const struct stacks *stacks, uint32_t stack, uint32_t out[MAX_STACK_DEPTH]);

struct frame_text {
	char text[FRAME_TEXT_SIZE];
};

/* "step (train.py:9)", "deflate [libz.so.1]", "[libz.so.1]" or, in the kernel, "vfs_read". */
struct frame_text frame_name_text(const struct frame_name *name);
/* The same of a stack's innermost frame; "" for the empty stack. */
struct frame_text frame_text(const struct stacks *stacks, uint32_t stack);
