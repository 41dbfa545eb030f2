#include "user/record/cgroup_members.h"

#include <fts.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "user/cli/messages.h"

#define CGROUP_ROOT "/sys/fs/cgroup/"

/* Version 1 has a tree for each controller, and a name may be in any of them. */
static const char *const prefixes[] = {
	"",
	CGROUP_ROOT,
	CGROUP_ROOT "cpu/",
	CGROUP_ROOT "unified/",
	CGROUP_ROOT "systemd/",
	CGROUP_ROOT "memory/",
	CGROUP_ROOT "pids/",
	CGROUP_ROOT "devices/",
	CGROUP_ROOT "cpuset/",
	CGROUP_ROOT "cpuacct/",
	CGROUP_ROOT "freezer/",
	CGROUP_ROOT "blkio/",
};

static bool is_cgroup(const char *prefix, const char *path, char folder[PATH_MAX])
{
	struct statfs system;
	struct stat status;

	return *path && snprintf(folder, PATH_MAX, "%s%s", prefix, path) < PATH_MAX &&
	       statfs(folder, &system) == 0 &&
	       (system.f_type == CGROUP_SUPER_MAGIC || system.f_type == CGROUP2_SUPER_MAGIC) &&
	       stat(folder, &status) == 0 && S_ISDIR(status.st_mode);
}

int cgroup_members_check(const char *path)
{
	char folder[PATH_MAX];

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		if (is_cgroup(prefixes[i], path, folder))
			return 0;
	}
	if (access(path, F_OK) == 0)
		return fail("'%s' is not a cgroup; give a cgroup's folder under " CGROUP_ROOT
			    ", or its name in /proc/PID/cgroup",
			    path);
	return fail("there is no cgroup '%s'; give its folder under " CGROUP_ROOT
		    ", or its name in /proc/PID/cgroup. A container sees the host's cgroups only "
		    "with --cgroupns=host",
		    path);
}

static int read_members(const char *folder, pid_list *out)
{
	char text[PATH_MAX];
	int err = 0;
	FILE *file;

	snprintf(text, sizeof(text), "%s/cgroup.procs", folder);
	file = fopen(text, "re");
	if (!file)
		return 0;
	while (!err && fgets(text, sizeof(text), file))
		err = VEC_PUSH(*out, (pid_t)strtol(text, NULL, 10));
	fclose(file);
	return err;
}

static int read_tree(char *folder, pid_list *out)
{
	FTS *tree = fts_open((char *[]){ folder, NULL },
			     FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT, NULL);
	const FTSENT *entry;
	int err = 0;

	if (!tree)
		return -ENOMEM;
	while (!err && (entry = fts_read(tree))) {
		if (entry->fts_info == FTS_D)
			err = read_members(entry->fts_path, out);
	}
	fts_close(tree);
	return err;
}

int cgroup_members_list(const char *path, pid_list *out)
{
	char folder[PATH_MAX];
	size_t before = out->count;
	int err = 0;

	for (size_t i = 0; !err && out->count == before && i < ARRAY_SIZE(prefixes); i++) {
		if (is_cgroup(prefixes[i], path, folder))
			err = read_tree(folder, out);
	}
	return err;
}
