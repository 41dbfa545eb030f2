/* Reads an instance of torch's Module or MindSpore's Cell. */
#pragma once

#include <sys/types.h>

#include "user/process/memory.h"
#include "user/python/layouts.h"

#define MODULE_NAME_SIZE 96

struct python_module {
	char class_name[MODULE_NAME_SIZE];
	char name[MODULE_NAME_SIZE]; /* in its parent, as in "layers.3"; "" if it is not there */
};

/* `parent` may be 0. Returns 0, or -ENOENT if the object is no module. */
int python_module_read(const struct memory *memory, const struct python_layout *layout,
		       uint64_t object, uint64_t parent, struct python_module *out);
/* The same for a live process, in one call of the proxy. */
int python_module_of(pid_t pid, const struct python_layout *layout, uint64_t object,
		     uint64_t parent, struct python_module *out);
/* Whether a function's first argument is a module, if its class is one. */
bool python_function_runs_module(const char *name);
