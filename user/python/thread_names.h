/* The names that the threading module has for a process's threads. */
#pragma once

#include <sys/types.h>

#include "user/process/memory.h"
#include "user/python/build.h"

#define PYTHON_MAX_THREAD_NAMES 512

struct python_thread_name {
	uint64_t pthread; /* no name counts unless a live thread has this one */
	char name[88];
};

/* Returns how many there are; 0 if the module is not loaded. */
size_t python_thread_names_read(const struct memory *memory, const struct python_build *build,
				struct python_thread_name out[PYTHON_MAX_THREAD_NAMES]);
/* The same for a live process, in one call of the proxy. */
size_t python_thread_names_of(pid_t pid, const struct python_build *build,
			      struct python_thread_name out[PYTHON_MAX_THREAD_NAMES]);
