#include "user/process/cgroups.h"

#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "user/process/proc_files.h"

#define CONTAINER_ID_LENGTH 64
#define POD_ID_LENGTH 36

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
	char text[8192];

	container[0] = pod[0] = '\0';
	name_namespace(pid, container);
	read_text_file(text, sizeof(text), "/proc/%d/cgroup", pid);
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

/* Returns the version of the hierarchy that holds the CPU controller, or 0. */
static int find_cpu_group(pid_t pid, char path[PATH_MAX])
{
	char text[8192], *rest = text, *line;
	int version = 0;

	read_text_file(text, sizeof(text), "/proc/%d/cgroup", pid);
	while (version != 1 && (line = strsep(&rest, "\n"))) {
		const char *controllers = strsep(&line, ":") ? strsep(&line, ":") : NULL;

		if (!controllers || !line || (*controllers && !lists(controllers, "cpu")))
			continue;
		version = *controllers ? 1 : 2;
		snprintf(path, PATH_MAX, "%s", line);
	}
	return version;
}

/* Finds a mount that shows `group`, and how much of the group's path its root stands for. */
static bool find_mount(int version, const char *group, char mount[PATH_MAX], size_t *root_length)
{
	char *line = NULL, root[PATH_MAX], type[32], options[256];
	FILE *file = fopen("/proc/self/mountinfo", "re");
	size_t capacity = 0;
	bool found = false;

	while (file && !found && getline(&line, &capacity, file) > 0) {
		const char *tail = strstr(line, " - ");

		if (!tail || sscanf(line, "%*s %*s %*s %4095s %4095s", root, mount) != 2 ||
		    sscanf(tail, " - %31s %*s %255s", type, options) != 2)
			continue;
		*root_length = strcmp(root, "/") == 0 ? 0 : strlen(root);
		found = strncmp(group, root, *root_length) == 0 &&
			(version == 2 ? strcmp(type, "cgroup2") == 0
				      : strcmp(type, "cgroup") == 0 && lists(options, "cpu"));
	}
	free(line);
	if (file)
		fclose(file);
	return found;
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

int cgroup_quota_groups(pid_t pid, quota_group_list *out)
{
	char name[PATH_MAX], mount[PATH_MAX], quota[64], *slash;
	int version = find_cpu_group(pid, name), err = 0;
	size_t root_length = 0;

	if (!version || !find_mount(version, name, mount, &root_length))
		return 0;
	if (strcmp(name, "/") == 0)
		name[0] = '\0';
	do {
		/* No quota reads "max" or -1. */
		read_text_file(quota, sizeof(quota), "%s%s/%s", mount, name + root_length,
			       version == 2 ? "cpu.max" : "cpu.cfs_quota_us");
		if (strtol(quota, NULL, 10) > 0)
			err = add_group(out, mount, name, root_length);
		slash = strrchr(name + root_length, '/');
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
