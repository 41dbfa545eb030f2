#include "user/process/descriptors.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/support/text.h"
#include "hal/abi/ioctls.h"
#include "user/process/proc_files.h"
#include "user/process/proxy.h"

#define MAX_DESCRIPTORS 1024

/* Majors are dynamic, but the same in every container. */
static bool is_driver_major(unsigned major)
{
	char text[8192], *rest = text, *line;

	read_text_file(text, sizeof(text), "/proc/devices");
	while ((line = strsep(&rest, "\n")) && !text_starts_with(line, "Block")) {
		char *name;

		if (strtoul(line, &name, 10) == major && name != line &&
		    is_driver_major_name(name + 1))
			return true;
	}
	return false;
}

static ssize_t run_stat(const struct proxy_arguments *arguments)
{
	/* Cached attributes will do, though NFS may ask its server even so. */
	return statx(AT_FDCWD, arguments->input, AT_STATX_DONT_SYNC, STATX_TYPE, arguments->output)
		       ? -errno
		       : (ssize_t)sizeof(struct statx);
}

static uint64_t mount_of(pid_t thread, int fd)
{
	char text[256];
	const char *line;

	read_text_file(text, sizeof(text), "/proc/%d/fdinfo/%d", thread, fd);
	line = strstr(text, "mnt_id:");
	return line ? strtoull(line + strlen("mnt_id:"), NULL, 10) : 0;
}

static enum file_type describe(pid_t thread, int fd, char name[DESCRIPTOR_NAME_SIZE])
{
	struct statx status;
	char path[64];
	ssize_t length;

	snprintf(path, sizeof(path), "/proc/%d/fd/%d", thread, fd);
	length = readlink(path, name, DESCRIPTOR_NAME_SIZE - 1);
	name[MAX(length, 0)] = '\0';
	if (length <= 0)
		return FILE_UNKNOWN;
	if (text_starts_with(name, "socket:"))
		return FILE_SOCKET;
	if (text_starts_with(name, "pipe:"))
		return FILE_PIPE;
	if (text_starts_with(name, "anon_inode:"))
		return strstr(name, "eventfd")	   ? FILE_EVENTFD
		       : strstr(name, "eventpoll") ? FILE_EPOLL
						   : FILE_UNKNOWN;
	if (is_driver_node_name(name))
		return FILE_DRIVER;
	if (proxy_call(&(struct proxy_call){
		    .run = run_stat,
		    .input = path,
		    .input_size = sizeof(path),
		    .output = &status,
		    .output_size = sizeof(status),
		    .resource = { RESOURCE_MOUNT, mount_of(thread, fd), name },
	    }) < 0)
		return FILE_REGULAR;
	if (S_ISCHR(status.stx_mode) && is_driver_major(status.stx_rdev_major))
		return FILE_DRIVER;
	return S_ISFIFO(status.stx_mode) ? FILE_PIPE : FILE_REGULAR;
}

enum file_type descriptor_describe(pid_t pid, int fd, char name[DESCRIPTOR_NAME_SIZE])
{
	enum file_type type = describe(pid, fd, name);
	pid_t thread = name[0] ? pid : process_proc_id(pid);

	return thread == pid ? type : describe(thread, fd, name);
}

bool process_holds(pid_t pid, const char *link)
{
	pid_list descriptors = { 0 };
	bool found = false;

	list_numbers(&descriptors, "/proc/%d/fd", pid);
	for (size_t i = 0; !found && i < MIN(descriptors.count, MAX_DESCRIPTORS); i++) {
		char path[64], target[64] = "";

		snprintf(path, sizeof(path), "/proc/%d/fd/%d", pid, descriptors.items[i]);
		found = readlink(path, target, sizeof(target) - 1) > 0 && strcmp(target, link) == 0;
	}
	VEC_FREE(descriptors);
	return found;
}

bool process_has_driver_open(pid_t pid)
{
	char name[DESCRIPTOR_NAME_SIZE];
	pid_list descriptors = { 0 };
	pid_t thread = process_proc_id(pid);
	bool found = false;

	list_numbers(&descriptors, "/proc/%d/fd", thread);
	VEC_FOR(fd, descriptors)
		found = found || describe(thread, *fd, name) == FILE_DRIVER;
	VEC_FREE(descriptors);
	return found;
}
