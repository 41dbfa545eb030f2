#include "user/watch/safe_paths.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "user/cli/invoker.h"
#include "user/cli/private_files.h"

#define PUBLIC_FILE (S_IRUSR | S_IWUSR | S_IRGRP | S_IROTH)

bool safe_from_others(const struct stat *status, const char *path, struct sentence *why)
{
	/* In a sticky folder, others can add names but not replace ours. */
	bool is_sticky = S_ISDIR(status->st_mode) && status->st_mode & S_ISVTX;

	if (!invoker_trusts(status->st_uid)) {
		say(why, "%s belongs to another user (uid %u); chown it, or choose another place",
		    path, status->st_uid);
		return false;
	}
	if (status->st_mode & (S_IWGRP | S_IWOTH) && !is_sticky) {
		say(why,
		    "other users can write to %s; run `chmod go-w` on it, or choose another place",
		    path);
		return false;
	}
	return true;
}

static int open_child(int parent, const char *name, bool creates)
{
	const int flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
	int fd = openat(parent, name, flags);

	if (fd < 0 && errno == ENOENT && creates) {
		fd = private_create_folder_at(parent, name);
		if (fd != -EEXIST)
			return fd;
		fd = openat(parent, name, flags);
	}
	return fd < 0 ? -errno : fd;
}

static int descend(int parent, const char *name, const char *path, unsigned flags,
		   struct sentence *why)
{
	int fd = open_child(parent, name, flags & FOLDER_CREATE);
	struct stat status;

	if (fd < 0 && fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
	    S_ISLNK(status.st_mode)) {
		say(why, "%s is a symbolic link, which is never followed; give the real path",
		    path);
		return -ELOOP;
	}
	if (fd < 0) {
		say(why, "%s: %s; choose another place", path, strerror(-fd));
		return fd;
	}
	if (flags & FOLDER_TRUSTED &&
	    (fstat(fd, &status) || !safe_from_others(&status, path, why))) {
		close(fd);
		return -EPERM;
	}
	return fd;
}

/* The folders above the current one can replace it too. */
static bool make_absolute(const char *path, char out[PATH_MAX])
{
	size_t used = 0;

	if (*path != '/') {
		if (!getcwd(out, PATH_MAX))
			return false;
		used = strlen(out);
	}
	errno = ENAMETOOLONG;
	return snprintf(out + used, PATH_MAX - used, "%s%s", used > 1 ? "/" : "", path) <
	       (int)(PATH_MAX - used);
}

int safe_open_folder(const char *path, unsigned flags, struct sentence *why)
{
	char whole[PATH_MAX];
	int fd;

	if (!make_absolute(path, whole)) {
		fd = -errno;
		say(why, "%s; choose another place", strerror(-fd));
		return fd;
	}
	fd = descend(AT_FDCWD, "/", "/", flags, why);
	for (char *name = whole; fd >= 0 && *(name += strspn(name, "/"));) {
		char *end = strchrnul(name, '/'), separator = *end;
		int parent = fd;

		*end = '\0';
		fd = descend(parent, name, whole, flags, why);
		close(parent);
		*end = separator;
		name = end;
	}
	return fd;
}

int safe_open_own_file(int folder, const char *name)
{
	int fd = openat(folder, name, O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC,
			S_IRUSR | S_IWUSR);
	struct stat status;

	if (fd < 0)
		return -errno;
	if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink == 1 &&
	    status.st_uid == geteuid() && !(status.st_mode & (S_IWGRP | S_IWOTH)))
		return fd;
	close(fd);
	return -EPERM;
}

/* Unlike flock(), this lock does not pass to a child that may outlive us. */
int safe_lock(int folder, const char *name, pid_t *holder)
{
	struct flock lock = { .l_type = F_WRLCK };
	int fd = safe_open_own_file(folder, name), err;

	if (fd < 0 || fcntl(fd, F_SETLK, &lock) == 0)
		return fd;
	err = errno == EAGAIN || errno == EACCES ? -EBUSY : -errno;
	*holder = fcntl(fd, F_GETLK, &lock) == 0 ? lock.l_pid : 0;
	close(fd);
	return err;
}

int safe_replace_file(int folder, const char *name, const char *text, size_t size)
{
	char draft[NAME_MAX + 1];
	int fd, err = 0;

	snprintf(draft, sizeof(draft), ".%.240s.new", name);
	unlinkat(folder, draft, 0);
	fd = openat(folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
	if (fd < 0)
		return -errno;
	errno = ENOSPC; /* which a short write leaves unsaid */
	if (write(fd, text, size) != (ssize_t)size || fchmod(fd, PUBLIC_FILE))
		err = -errno;
	if (close(fd) && !err)
		err = -errno;
	if (!err && renameat(folder, draft, folder, name))
		err = -errno;
	if (err)
		unlinkat(folder, draft, 0);
	return err;
}
