#include "user/process/cgroups.h"

#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/support/map.h"
#include "analysis/support/text.h"
#include "user/process/proc_files.h"

#define CONTAINER_ID_LENGTH 64
#define POD_ID_LENGTH 36
/* The kernel gives its first cgroup namespace this inode. */
#define HOST_CGROUP_NAMESPACE 0xEFFFFFFBU
#define MAX_ANCESTORS 64

/*
 * The kernel shows cgroups' paths, and the roots of their mounts, from the root of the reader's
 * cgroup namespace. So this thread enters the host's for as long as it reads them.
 */
struct view {
	bool is_hosts;
	int own_namespace; /* to return to, or -1 */
};

/* Ourselves, then our ancestors: what started a container is on the host. Ends with 0. */
static void list_lineage(pid_t lineage[MAX_ANCESTORS])
{
	struct process_status status = { .parent = getpid() };
	size_t count = 0;

	do
		lineage[count++] = status.parent;
	while (count < MAX_ANCESTORS - 1 && process_status_read(status.parent, &status) == 0 &&
	       status.parent);
	lineage[count] = 0;
}

static bool enter_if_hosts(pid_t pid)
{
	struct stat status;
	bool has_entered;
	char path[64];
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/ns/cgroup", pid);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	has_entered = fstat(fd, &status) == 0 && status.st_ino == HOST_CGROUP_NAMESPACE &&
		      setns(fd, CLONE_NEWCGROUP) == 0;
	close(fd);
	return has_entered;
}

static struct view view_enter(void)
{
	const char *own = "/proc/thread-self/ns/cgroup";
	pid_t lineage[MAX_ANCESTORS];
	struct view view = { 0 };
	struct stat status;

	if (stat(own, &status) || status.st_ino == HOST_CGROUP_NAMESPACE)
		return (struct view){ true, -1 };
	view.own_namespace = open(own, O_RDONLY | O_CLOEXEC);
	list_lineage(lineage);
	for (const pid_t *pid = lineage; view.own_namespace >= 0 && *pid && !view.is_hosts; pid++)
		view.is_hosts = enter_if_hosts(*pid);
	return view;
}

static void view_leave(struct view view)
{
	if (view.own_namespace < 0)
		return;
	setns(view.own_namespace, CLONE_NEWCGROUP);
	close(view.own_namespace);
}

/* A container that no engine has named goes by its PID namespace, as `lsns` shows it. */
static void name_namespace(pid_t pid, char container[CGROUP_ID_SIZE])
{
	struct stat ours, theirs;
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/ns/pid", pid);
	if (stat("/proc/self/ns/pid", &ours) == 0 && stat(path, &theirs) == 0 &&
	    ours.st_ino != theirs.st_ino)
		snprintf(container, CGROUP_ID_SIZE, "ns%llu", (unsigned long long)theirs.st_ino);
}

void cgroup_container(pid_t pid, char container[CGROUP_ID_SIZE], char pod[CGROUP_ID_SIZE])
{
	pid_t thread = process_proc_id(pid);
	struct view view = view_enter();
	char text[8192];

	container[0] = pod[0] = '\0';
	read_text_file(text, sizeof(text), "/proc/%d/cgroup", thread);
	view_leave(view);
	name_namespace(thread, container);
	/* Docker, containerd, CRI-O, Podman and iSulad all put a 64-digit id in the path. */
	for (const char *at = text; *at;) {
		size_t digits = strspn(at, "0123456789abcdef");

		if (digits == CONTAINER_ID_LENGTH)
			snprintf(container, CGROUP_ID_SIZE, "%.*s", CONTAINER_ID_LENGTH, at);
		if (strncmp(at, "pod", 3) == 0 &&
		    strspn(at + 3, "0123456789abcdef-_") == POD_ID_LENGTH)
			snprintf(pod, CGROUP_ID_SIZE, "%.*s", POD_ID_LENGTH, at + 3);
		at += MAX(digits, 1);
	}
	/* systemd's names cannot hold the dashes. */
	for (char *dash = pod; (dash = strchr(dash, '_'));)
		*dash = '-';
}

static bool lists(const char *list, const char *word)
{
	for (size_t length; *list; list += length + (list[length] == ',')) {
		length = strcspn(list, ",");
		if (length == strlen(word) && strncmp(list, word, length) == 0)
			return true;
	}
	return false;
}

/* Returns the version of the hierarchy that holds the controller, or 0. "" asks for version 2. */
static int find_group(pid_t pid, const char *controller, char path[PATH_MAX])
{
	char text[8192], *rest = text, *line;
	int version = 0;

	read_text_file(text, sizeof(text), "/proc/%d/cgroup", pid);
	while (version != 1 && (line = strsep(&rest, "\n"))) {
		const char *controllers = strsep(&line, ":") ? strsep(&line, ":") : NULL;

		if (!controllers || !line || (*controllers && !lists(controllers, controller)))
			continue;
		version = *controllers ? 1 : 2;
		snprintf(path, PATH_MAX, "%s", line);
	}
	return version;
}

struct mount {
	char path[PATH_MAX]; /* "" if there is none */
	size_t root_length; /* how much of a group's path its root stands for */
};

static bool is_below(const char *group, const char *root, size_t length)
{
	const char *rest = group + length;

	return strncmp(group, root, length) == 0 && (!*rest || *rest == '/') &&
	       strcmp(rest, "/..") != 0 && !text_starts_with(rest, "/../");
}

/* Another mount may cover it, or the process that has it be out of our reach. */
static bool shows(const char *prefix, const char *mount, const char *group)
{
	char first;

	return read_text_file(&first, 1, "%s%s%s/cgroup.procs", prefix, mount, group) >= 0;
}

/* Takes any of the process's mounts that shows more of the group's ancestors than `best`. */
static void find_mount_of(pid_t pid, int version, const char *controller, const char *group,
			  struct mount *best)
{
	char *line = NULL, root[PATH_MAX], path[PATH_MAX], type[32], options[256], prefix[32] = "";
	size_t capacity = 0, length;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/mountinfo", pid);
	file = fopen(path, "re");
	if (pid != getpid())
		snprintf(prefix, sizeof(prefix), "/proc/%d/root", pid);
	while (file && !(best->path[0] && !best->root_length) &&
	       getline(&line, &capacity, file) > 0) {
		const char *tail = strstr(line, " - ");

		if (!tail || sscanf(line, "%*s %*s %*s %4095s %4000s", root, path) != 2 ||
		    sscanf(tail, " - %31s %*s %255s", type, options) != 2 ||
		    !(version == 2 ? strcmp(type, "cgroup2") == 0
				   : strcmp(type, "cgroup") == 0 && lists(options, controller)))
			continue;
		length = strcmp(root, "/") == 0 ? 0 : strlen(root);
		if (!is_below(group, root, length) ||
		    (best->path[0] && length >= best->root_length))
			continue;
		if (shows(prefix, path, group + length)) {
			snprintf(best->path, sizeof(best->path), "%s%.4000s", prefix, path);
			best->root_length = length;
		}
	}
	free(line);
	if (file)
		fclose(file);
}

/* A container's own mounts show only its own cgroup, with or without a namespace. */
static void find_mount(int version, const char *controller, const char *group, struct mount *out)
{
	pid_t lineage[MAX_ANCESTORS];

	*out = (struct mount){ 0 };
	find_mount_of(getpid(), version, controller, group, out);
	if (out->path[0] && !out->root_length)
		return;
	list_lineage(lineage);
	for (const pid_t *pid = lineage + 1; *pid && (!out->path[0] || out->root_length); pid++)
		find_mount_of(*pid, version, controller, group, out);
}

void quota_group_free(struct quota_group *group)
{
	free(group->name);
	free(group->stat_path);
}

static int add_group(quota_group_list *out, const char *mount, const char *name, size_t root_length)
{
	struct quota_group group = { .name = strdup(*name ? name : "/") };

	if (asprintf(&group.stat_path, "%s%s/cpu.stat", mount, name + root_length) < 0)
		group.stat_path = NULL;
	if (group.name && group.stat_path && VEC_PUSH(*out, group) == 0)
		return 0;
	quota_group_free(&group);
	return -ENOMEM;
}

int cgroup_quota_groups(pid_t pid, quota_group_list *out, bool *is_complete)
{
	char name[PATH_MAX], quota[64], *slash;
	pid_t thread = process_live_thread(pid);
	struct view view = view_enter();
	int version = thread ? find_group(thread, "cpu", name) : 0, err = 0;
	struct mount mount = { 0 };

	/* The root of a hierarchy can have no quota. */
	if (version && view.is_hosts && strcmp(name, "/") == 0)
		version = 0;
	if (version)
		find_mount(version, "cpu", name, &mount);
	view_leave(view);
	*is_complete = !version || (view.is_hosts && mount.path[0] && !mount.root_length);
	if (!mount.path[0])
		return 0;
	if (strcmp(name, "/") == 0)
		name[0] = '\0';
	do {
		/* No quota reads "max" or -1. */
		read_text_file(quota, sizeof(quota), "%s%s/%s", mount.path,
			       name + mount.root_length,
			       version == 2 ? "cpu.max" : "cpu.cfs_quota_us");
		if (strtol(quota, NULL, 10) > 0)
			err = add_group(out, mount.path, name, mount.root_length);
		slash = strrchr(name + mount.root_length, '/');
		if (slash)
			*slash = '\0';
	} while (!err && slash);
	return err;
}

bool cgroup_throttled_ns(const struct quota_group *group, uint64_t *out)
{
	char text[1024];
	const char *line;

	read_text_file(text, sizeof(text), "%s", group->stat_path);
	if ((line = strstr(text, "throttled_usec ")))
		*out = strtoull(line + strlen("throttled_usec "), NULL, 10) * NS_PER_US;
	else if ((line = strstr(text, "throttled_time ")))
		*out = strtoull(line + strlen("throttled_time "), NULL, 10);
	return line;
}

static const struct {
	const char *controller, *file, *when_frozen;
} freezers[] = {
	{ "freezer", "freezer.state", "FROZEN" },
	{ "", "cgroup.events", "frozen 1" },
};

static char *find_freezer_file(pid_t thread, int version, struct view view)
{
	const char *controller = freezers[version - 1].controller;
	char name[PATH_MAX], *path;
	struct mount mount;

	/* The root of a hierarchy cannot be frozen. */
	if (find_group(thread, controller, name) != version ||
	    (view.is_hosts && strcmp(name, "/") == 0))
		return NULL;
	find_mount(version, controller, name, &mount);
	if (!mount.path[0] || asprintf(&path, "%s%s/%s", mount.path, name + mount.root_length,
				       freezers[version - 1].file) < 0)
		return NULL;
	return path;
}

void freezer_find(struct freezer *freezer, pid_t pid)
{
	pid_t thread = process_proc_id(pid);
	uint64_t membership;
	struct view view;
	char text[8192];

	read_text_file(text, sizeof(text), "/proc/%d/cgroup", thread);
	membership = hash_bytes(text, strlen(text));
	if (!text[0] || membership == freezer->membership)
		return;
	freezer_free(freezer);
	freezer->membership = membership;
	view = view_enter();
	for (int version = 1; version <= 2; version++)
		freezer->paths[version - 1] = find_freezer_file(thread, version, view);
	view_leave(view);
}

bool freezer_is_frozen(const struct freezer *freezer)
{
	char text[128];

	for (size_t i = 0; i < ARRAY_SIZE(freezers); i++) {
		if (freezer->paths[i] &&
		    read_text_file(text, sizeof(text), "%s", freezer->paths[i]) >= 0 &&
		    strstr(text, freezers[i].when_frozen))
			return true;
	}
	return false;
}

void freezer_free(struct freezer *freezer)
{
	for (size_t i = 0; i < ARRAY_SIZE(freezer->paths); i++)
		free(freezer->paths[i]);
	*freezer = (struct freezer){ 0 };
}
