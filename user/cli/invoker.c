#include "user/cli/invoker.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/trace/trace.h"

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

int invoker_create_file(const char *path, bool replace)
{
	struct stat old;
	int fd;

	/* A new file, so that it inherits neither mode nor links. Devices are never removed. */
	if (replace && lstat(path, &old) == 0 && (S_ISREG(old.st_mode) || S_ISLNK(old.st_mode)) &&
	    unlink(path))
		return -errno;
	fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
	if (fd < 0)
		return -errno;
	/* Some file systems have no owners to change; the file is private all the same. */
	invoker_own(fd);
	return fd;
}

int invoker_create_folder(const char *path)
{
	char name[PATH_MAX];
	size_t length = MIN(strlen(path), sizeof(name) - 1);
	int fd;

	/* With a slash at its end, open would follow a link. */
	while (length > 1 && path[length - 1] == '/')
		length--;
	snprintf(name, sizeof(name), "%.*s", (int)length, path);
	if (mkdir(name, S_IRWXU))
		return errno == EEXIST ? 0 : -errno;
	fd = open(name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (fd < 0)
		return -errno;
	invoker_own(fd);
	close(fd);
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
