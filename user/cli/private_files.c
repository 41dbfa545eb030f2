#include "user/cli/private_files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "user/cli/invoker.h"

#define MAX_LINKS 16

static int open_at(int folder, const char *name, int flags)
{
	int fd = openat(folder, name, flags | O_CLOEXEC, S_IRUSR | S_IWUSR);

	return fd < 0 ? -errno : fd;
}

/* Some file systems have no owners to change; what we make is private all the same. */
static int hand_over(int fd)
{
	if (fd >= 0)
		invoker_own(fd);
	return fd;
}

int private_create_folder_at(int folder, const char *name)
{
	if (mkdirat(folder, name, S_IRWXU))
		return -errno;
	return hand_over(open_at(folder, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW));
}

int private_create_file_at(int folder, const char *name)
{
	return hand_over(open_at(folder, name, O_RDWR | O_CREAT | O_EXCL));
}

/* NOLINTBEGIN(misc-no-recursion): at most MAX_LINKS deep */
static int walk(int base, char *path, bool creates, bool follows_last, int links);

static int follow_link(int folder, const char *name, int link, int links)
{
	char target[PATH_MAX] = "";
	struct statfs system;

	/* Where /proc/PID/root leads cannot be read as text, and nobody can plant a link there. */
	if (fstatfs(link, &system) == 0 && system.f_type == PROC_SUPER_MAGIC)
		return open_at(folder, name, O_PATH | O_DIRECTORY);
	if (readlinkat(link, "", target, sizeof(target) - 1) < 0)
		return -errno;
	return walk(folder, target, false, true, links - 1);
}

/* `links` is how many more may be followed. */
static int enter(int folder, const char *name, bool creates, int links)
{
	int fd = creates ? private_create_folder_at(folder, name) : -EEXIST, result = -ENOTDIR;
	int creation_err = fd;
	struct stat status;

	if (fd >= 0)
		return fd;
	fd = open_at(folder, name, O_PATH | O_NOFOLLOW);
	if (fd < 0)
		return creation_err == -EEXIST ? fd : creation_err;
	if (fstat(fd, &status))
		result = -errno;
	else if (S_ISDIR(status.st_mode))
		return fd;
	else if (S_ISLNK(status.st_mode))
		result = links && invoker_trusts(status.st_uid)
				 ? follow_link(folder, name, fd, links)
				 : -ELOOP;
	close(fd);
	return result;
}

static int walk(int base, char *path, bool creates, bool follows_last, int links)
{
	int folder = open_at(base, *path == '/' ? "/" : ".", O_PATH | O_DIRECTORY);
	char *rest, *name = strtok_r(path, "/", &rest);

	while (folder >= 0 && name) {
		char *next = strtok_r(NULL, "/", &rest);
		int inner = enter(folder, name, creates, next || follows_last ? links : 0);

		close(folder);
		folder = inner;
		name = next;
	}
	return folder;
}
/* NOLINTEND(misc-no-recursion) */

int private_open_folder(const char *path)
{
	char *copy = strdup(path);
	int folder = copy ? walk(AT_FDCWD, copy, true, false, MAX_LINKS) : -ENOMEM;

	free(copy);
	return folder;
}

int private_open_parent(const char *path, const char **name)
{
	const char *slash = strrchr(path, '/');
	char *parent;
	int folder;

	*name = slash ? slash + 1 : path;
	parent = strndup(path, *name - path);
	folder = parent ? walk(AT_FDCWD, parent, false, true, MAX_LINKS) : -ENOMEM;
	free(parent);
	return folder;
}

int private_create_file(const char *path)
{
	const char *name;
	int folder = private_open_parent(path, &name), fd;

	if (folder < 0)
		return folder;
	fd = private_create_file_at(folder, name);
	close(folder);
	return fd;
}

const char *private_error_text(int err)
{
	return err == -ELOOP ? "it is a link, or lies behind another user's" : strerror(-err);
}
