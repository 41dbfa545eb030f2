/* Names sampled addresses while the process still runs. */
#pragma once

#include <sys/types.h>

#include "user/process/unwind.h"

struct symbolizer;

/* Reads nothing until it is first asked. */
struct symbolizer *symbolizer_new(void);
void symbolizer_free(struct symbolizer *symbolizer); /* accepts NULL */

/*
 * Sets the function's name, or NULL where it has none, and its file's base name, or NULL outside
 * any file. Both hold until the next call.
 */
void symbolizer_user(struct symbolizer *symbolizer, pid_t pid, uint64_t address,
		     const char **function, const char **library);
/* Lists an address in each frame's code, innermost first, and returns how many. Uses up `stack`. */
size_t symbolizer_unwind(struct symbolizer *symbolizer, pid_t pid, struct native_stack *stack,
			 uint64_t *out, size_t room);
/* Reading the kernel's symbols takes 50 ms or more. This starts it on the side. */
void symbolizer_prepare_kernel(struct symbolizer *symbolizer);
/* NULL where the kernel hides its symbols. */
const char *symbolizer_kernel(struct symbolizer *symbolizer, uint64_t address);
/* After an exec or a new mapping. Files that are still mapped are not indexed again. */
void symbolizer_remap(struct symbolizer *symbolizer, pid_t pid);
/* After an exit. Closes the files that no other process uses. */
void symbolizer_forget(struct symbolizer *symbolizer, pid_t pid);
