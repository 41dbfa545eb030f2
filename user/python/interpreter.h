/* Checks a known layout against a live interpreter, and finds the parts that the probes read. */
#pragma once

#include "user/process/memory.h"
#include "user/python/build.h"

/*
 * Returns 0, -EAGAIN while the interpreter has not started or has ended, -EPROTO if its memory
 * does not fit the layout, or the error of the first read.
 */
int python_interpreter_find(const struct memory *memory, const struct python_build *build,
			    struct python_interpreter *out);

/*
 * CPython keeps each thread's state under a pthread key, and the C library keeps the first keys'
 * values a little after the thread's list of robust futexes. Returns how far after, which holds
 * for every thread of the process, or 0 if this thread has no state there.
 */
uint64_t python_state_slot_find(const struct memory *memory, const struct python_build *build,
				uint64_t robust_list);
