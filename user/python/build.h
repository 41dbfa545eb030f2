/* Finds CPython among a process's files, and tells which build it is from its exported symbols. */
#pragma once

#include <sys/types.h>

#include "user/python/layouts.h"

struct python_build {
	char name[320]; /* "CPython 3.13, free-threaded (/usr/bin/python3.13t)" */
	const struct python_layout *layout; /* NULL: it is not a known one */
	uint64_t runtime, runtime_size, code_type; /* as loaded */
};

/*
 * Returns 0, -ENOENT if the process holds no CPython, or another -errno. `*searched` starts at
 * 0 and stands for the files that were read in vain, so that a later call need not read them.
 */
int python_build_find(pid_t pid, uint64_t *searched, struct python_build *out);
