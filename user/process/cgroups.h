/* A process's control groups, version 1 or 2. */
#pragma once

#include <sys/types.h>

#include "analysis/support/vec.h"

#define CGROUP_ID_SIZE 65

/* Both are "" where the cgroup's path names none. */
void cgroup_container(pid_t pid, char container[CGROUP_ID_SIZE], char pod[CGROUP_ID_SIZE]);

/* A cgroup with a CPU quota. */
struct quota_group {
	char *name; /* its path within the hierarchy */
	char *stat_path;
};

typedef VEC(struct quota_group) quota_group_list;

/* Appends those among the process's CPU cgroup and its ancestors. Some may be out of reach. */
int cgroup_quota_groups(pid_t pid, quota_group_list *out, bool *is_complete);
void quota_group_free(struct quota_group *group);
/* False if it cannot be read. */
bool cgroup_throttled_ns(const struct quota_group *group, uint64_t *out);

/* The files that tell whether a process is frozen, in each version; NULL where it cannot be. */
struct freezer {
	char *paths[2];
	uint64_t membership; /* a hash of the cgroups that they were found for */
};

/* Takes a zeroed one, or one to bring up to date. */
void freezer_find(struct freezer *freezer, pid_t pid);
bool freezer_is_frozen(const struct freezer *freezer);
void freezer_free(struct freezer *freezer);
