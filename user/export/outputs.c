#include "user/export/outputs.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "user/cli/invoker.h"
#include "user/cli/messages.h"
#include "user/cli/private_files.h"

static int tell(const char *folder, const char *name, int err)
{
	switch (err) {
	case 0:
	case -ENOMEM:
		return err;
	case -EEXIST:
		return fail("%s%s exists already; choose another place with -o, or replace it "
			    "with --force",
			    folder, name);
	case -ELOOP:
		return fail("cannot write %s%s: %s; give the real path with -o", folder, name,
			    private_error_text(err));
	default:
		return fail("cannot write %s%s: %s; choose another place with -o", folder, name,
			    strerror(-err));
	}
}

static void append(struct folder *folder, const char *text)
{
	strncat(folder->path, text, sizeof(folder->path) - strlen(folder->path) - 1);
}

int folder_open(const char *path, bool replaces, struct folder *out)
{
	size_t length = strlen(path);

	*out = (struct folder){ .fd = private_open_folder(path), .replaces = replaces };
	/* "." and "a/." would only clutter the messages. */
	if (length && path[length - 1] == '.' && (length == 1 || path[length - 2] == '/'))
		length--;
	snprintf(out->path, sizeof(out->path), "%.*s", (int)length, path);
	if (length && path[length - 1] != '/')
		append(out, "/");
	return tell("", path, MIN(out->fd, 0));
}

int folder_open_parent(const char *path, bool replaces, struct folder *out, const char **name)
{
	*out = (struct folder){ .fd = private_open_parent(path, name), .replaces = replaces };
	snprintf(out->path, sizeof(out->path), "%.*s", (int)(*name - path), path);
	return tell("", path, MIN(out->fd, 0));
}

int folder_add(const struct folder *parent, const char *name, struct folder *out)
{
	*out = *parent;
	append(out, name);
	append(out, "/");
	out->fd = private_create_folder_at(parent->fd, name);
	out->is_new = out->fd >= 0;
	if (out->fd == -EEXIST && parent->replaces) {
		out->fd = openat(parent->fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
		if (out->fd < 0)
			out->fd = -errno;
	}
	return tell(parent->path, name, MIN(out->fd, 0));
}

void folder_undo(const struct folder *parent, const char *name, const struct folder *folder)
{
	struct dirent **entries;
	int count = folder->is_new ? scandirat(folder->fd, ".", &entries, NULL, NULL) : -1;

	if (count < 0)
		return;
	while (count--) {
		unlinkat(folder->fd, entries[count]->d_name, 0);
		free(entries[count]);
	}
	free((void *)entries);
	unlinkat(parent->fd, name, AT_REMOVEDIR);
}

static int check_free(const struct folder *folder, const char *name)
{
	struct stat old;

	if (fstatat(folder->fd, name, &old, AT_SYMLINK_NOFOLLOW))
		return errno == ENOENT ? 0 : -errno;
	if (S_ISDIR(old.st_mode))
		return -EISDIR;
	if (!folder->replaces)
		return -EEXIST;
	/* Devices are never removed. */
	return S_ISREG(old.st_mode) || S_ISLNK(old.st_mode) ? 0 : -EPERM;
}

static int publish(const struct folder *folder, const char *draft, const char *name)
{
	int err;

	if (!folder->replaces) {
		if (renameat2(folder->fd, draft, folder->fd, name, RENAME_NOREPLACE) == 0)
			return 0;
		/* NFS does not know the flag. */
		if (errno != EINVAL && errno != ENOSYS)
			return -errno;
	}
	err = check_free(folder, name);
	return !err && renameat(folder->fd, draft, folder->fd, name) ? -errno : err;
}

static int fill(int fd, file_writer *write, const void *context)
{
	FILE *file = fdopen(fd, "w");
	int err;

	if (!file) {
		close(fd);
		return -ENOMEM;
	}
	err = write(context, file);
	if (!err && (fflush(file) || ferror(file)))
		err = errno ? -errno : -EIO;
	return fclose(file) && !err ? -errno : err;
}

/* A file with no name leaves nothing behind if we are killed. Not every file system has them. */
static int create_nameless(const struct folder *folder)
{
	int fd = access("/proc/self/fd", X_OK)
			 ? -1
			 : openat(folder->fd, ".", O_TMPFILE | O_RDWR | O_CLOEXEC,
				  S_IRUSR | S_IWUSR);

	if (fd >= 0)
		invoker_own(fd);
	return fd;
}

static int write_draft(const struct folder *folder, const char *draft, file_writer *write,
		       const void *context)
{
	int nameless = create_nameless(folder), fd, err;
	char path[32];

	if (nameless < 0) {
		fd = private_create_file_at(folder->fd, draft);
		return fd < 0 ? fd : fill(fd, write, context);
	}
	fd = fcntl(nameless, F_DUPFD_CLOEXEC, 0);
	err = fd < 0 ? -errno : fill(fd, write, context);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", nameless);
	if (!err && linkat(AT_FDCWD, path, folder->fd, draft, AT_SYMLINK_FOLLOW))
		err = -errno;
	close(nameless);
	return err;
}

int folder_write(const struct folder *folder, const char *name, file_writer *write,
		 const void *context)
{
	int err = check_free(folder, name);
	char draft[64];
	uint64_t token;

	if (!err && getrandom(&token, sizeof(token), 0) < 0)
		err = -errno;
	if (err)
		return tell(folder->path, name, err);
	snprintf(draft, sizeof(draft), ".msprof-bpf-%016" PRIx64 ".part", token);
	err = write_draft(folder, draft, write, context);
	if (!err)
		err = publish(folder, draft, name);
	if (err)
		unlinkat(folder->fd, draft, 0);
	return tell(folder->path, name, err);
}
