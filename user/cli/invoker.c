#include "user/cli/invoker.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <linux/magic.h>
#include <pwd.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "analysis/trace/trace.h"

#define MAX_LINKS 16

static bool find_invoker(uid_t *user, gid_t *group)
{
	int64_t user_id = property_number(getenv("SUDO_UID"), -1);
	int64_t group_id = property_number(getenv("SUDO_GID"), user_id);

	*user = user_id;
	*group = group_id;
	return geteuid() == 0 && user_id > 0 && user_id < UINT32_MAX && group_id >= 0 &&
	       group_id < UINT32_MAX;
}

int invoker_own(int fd)
{
	uid_t user;
	gid_t group;

	return find_invoker(&user, &group) && fchown(fd, user, group) ? -errno : 0;
}

static bool is_trusted(uid_t owner)
{
	uid_t user;
	gid_t group;

	return owner == 0 || owner == geteuid() || (find_invoker(&user, &group) && owner == user);
}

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

int invoker_create_folder_at(int folder, const char *name)
{
	if (mkdirat(folder, name, S_IRWXU))
		return -errno;
	return hand_over(open_at(folder, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW));
}

int invoker_create_file_at(int folder, const char *name)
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
	int fd = creates ? invoker_create_folder_at(folder, name) : -EEXIST, result = -ENOTDIR;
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
		result = links && is_trusted(status.st_uid) ? follow_link(folder, name, fd, links)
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

int invoker_open_folder(const char *path)
{
	char *copy = strdup(path);
	int folder = copy ? walk(AT_FDCWD, copy, true, false, MAX_LINKS) : -ENOMEM;

	free(copy);
	return folder;
}

int invoker_open_parent(const char *path, const char **name)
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

int invoker_create_file(const char *path, bool replace)
{
	const char *name;
	int folder = invoker_open_parent(path, &name), fd;
	struct stat old;

	if (folder < 0)
		return folder;
	/* A new file, so that it inherits neither mode nor links. Devices are never removed. */
	if (replace && fstatat(folder, name, &old, AT_SYMLINK_NOFOLLOW) == 0 &&
	    (S_ISREG(old.st_mode) || S_ISLNK(old.st_mode)) && unlinkat(folder, name, 0))
		fd = -errno;
	else
		fd = invoker_create_file_at(folder, name);
	close(folder);
	return fd;
}

int invoker_create_folder(const char *path)
{
	int folder = invoker_open_folder(path);

	if (folder < 0)
		return folder;
	close(folder);
	return 0;
}

int invoker_become(void)
{
	const struct passwd *account;
	uid_t user;
	gid_t group;

	if (!find_invoker(&user, &group))
		return 0;
	account = getpwuid(user);
	if (account ? initgroups(account->pw_name, group) : setgroups(0, NULL))
		return -errno;
	if (setgid(group) || setuid(user))
		return -errno;
	if (account && (setenv("HOME", account->pw_dir, 1) || setenv("USER", account->pw_name, 1) ||
			setenv("LOGNAME", account->pw_name, 1)))
		return -errno;
	return 0;
}
