#include "user/cli/staged_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "user/cli/invoker.h"
#include "user/cli/private_files.h"

int staged_file_check(int folder, const char *name, bool replaces)
{
	struct stat old;

	if (fstatat(folder, name, &old, AT_SYMLINK_NOFOLLOW))
		return errno == ENOENT ? 0 : -errno;
	if (S_ISDIR(old.st_mode))
		return -EISDIR;
	if (!replaces)
		return -EEXIST;
	/* Devices are never removed. */
	return S_ISREG(old.st_mode) || S_ISLNK(old.st_mode) ? 0 : -EPERM;
}

int staged_file_create(int folder, struct staged_file *out)
{
	uint64_t token;

	*out = (struct staged_file){ .folder = folder, .fd = -1 };
	if (getrandom(&token, sizeof(token), 0) < 0)
		return -errno;
	snprintf(out->hidden_name, sizeof(out->hidden_name), ".msprof-bpf-%016" PRIx64 ".part",
		 token);
	if (access("/proc/self/fd", X_OK) == 0)
		out->fd = openat(folder, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR);
	if (out->fd >= 0) {
		invoker_own(out->fd);
		return 0;
	}
	out->fd = private_create_file_at(folder, out->hidden_name);
	out->is_named = out->fd >= 0;
	return out->is_named ? 0 : out->fd;
}

static int rename_to(const struct staged_file *file, const char *name, bool replaces)
{
	int folder = file->folder, err;

	if (!replaces) {
		if (renameat2(folder, file->hidden_name, folder, name, RENAME_NOREPLACE) == 0)
			return 0;
		/* NFS does not know the flag. */
		if (errno != EINVAL && errno != ENOSYS)
			return -errno;
	}
	err = staged_file_check(folder, name, replaces);
	return !err && renameat(folder, file->hidden_name, folder, name) ? -errno : err;
}

int staged_file_publish(struct staged_file *file, const char *name, bool replaces)
{
	char path[32];
	int err;

	snprintf(path, sizeof(path), "/proc/self/fd/%d", file->fd);
	if (!file->is_named &&
	    linkat(AT_FDCWD, path, file->folder, file->hidden_name, AT_SYMLINK_FOLLOW))
		return -errno;
	err = rename_to(file, name, replaces);
	file->is_named = err;
	return err;
}

void staged_file_close(struct staged_file *file)
{
	if (file->fd >= 0)
		close(file->fd);
	if (file->is_named)
		unlinkat(file->folder, file->hidden_name, 0);
	file->fd = -1;
	file->is_named = false;
}
