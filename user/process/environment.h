/*
 * A process's environment as it is now. /proc/PID/environ shows only what it was started with, and
 * setproctitle overwrites even that.
 */
#pragma once

#include "user/process/maps.h"

/* Where the C library keeps its `environ`, or 0. */
uint64_t environment_locate(const struct maps *maps);
/* As process_variables(), which it falls back on where `environ_at` is 0 or cannot be read. */
int environment_read(pid_t pid, uint64_t environ_at, const char *const *names,
		     int (*found)(void *context, const char *name, const char *value),
		     void *context);
