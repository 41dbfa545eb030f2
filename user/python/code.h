/* Copies what a stack needs out of a code object. */
#pragma once

#include "user/process/memory.h"
#include "user/python/build.h"
#include "user/python/lines.h"

struct python_code {
	char *name,
		*file; /* NULL in the interpreter's own frames, which tracebacks leave out too */
	struct line_table lines;
};

/* Returns 0, -ESTALE if the frame's code is no longer there, or -ENOMEM. */
int python_code_read(const struct memory *memory, const struct python_build *build,
		     const struct python_frame *frame, struct python_code *out);
/* The same for a live process, in one call of the proxy. */
int python_code_of(pid_t pid, const struct python_build *build, const struct python_frame *frame,
		   struct python_code *out);
void python_code_free(struct python_code *code);

/* 0 if it is not known. */
uint32_t python_code_line(const struct python_code *code, const struct python_layout *layout,
			  const struct python_frame *frame);
