/*
 * The processes that --cgroup selects, in version 1 or 2. `path` is a cgroup's folder, or its name
 * as /proc/PID/cgroup gives it.
 */
#pragma once

#include "user/process/proc_files.h"

/* Tells its failures. */
int cgroup_members_check(const char *path);
/* Appends those in it or below it. A cgroup that has gone has none: it may come back. */
int cgroup_members_list(const char *path, pid_list *out);
