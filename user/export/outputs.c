#include "user/export/outputs.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "analysis/capture/file.h"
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

/* Whatever its name: it may be the one that is being exported, or recorded. */
static bool is_capture(const struct folder *folder, const char *name)
{
	int fd = openat(folder->fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	bool result = fd >= 0 && capture_is_in(fd);

	if (fd >= 0)
		close(fd);
	return result;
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

int folder_stage(const struct folder *folder, const char *name, file_writer *write,
		 const void *context, struct staged_export *out)
{
	int err = staged_file_check(folder->fd, name, folder->replaces), fd;

	*out = (struct staged_export){ .folder = folder, .name = name, .file.fd = -1 };
	if (!err && is_capture(folder, name))
		return fail(
			"%s%s is a capture, which no export replaces; choose another name with -o",
			folder->path, name);
	if (!err)
		err = staged_file_create(folder->fd, &out->file);
	if (err)
		return tell(folder->path, name, err);
	fd = fcntl(out->file.fd, F_DUPFD_CLOEXEC, 0);
	err = fd < 0 ? -errno : fill(fd, write, context);
	if (err)
		staged_file_close(&out->file);
	return tell(folder->path, name, err);
}

int staged_exports_end(struct staged_export *files, size_t count, int err)
{
	for (struct staged_export *each = files; each < files + count; each++) {
		if (!err)
			err = tell(each->folder->path, each->name,
				   staged_file_publish(&each->file, each->name,
						       each->folder->replaces));
		staged_file_close(&each->file);
	}
	return err;
}

int folder_write(const struct folder *folder, const char *name, file_writer *write,
		 const void *context)
{
	struct staged_export file;

	return folder_stage(folder, name, write, context, &file) ?: staged_exports_end(&file, 1, 0);
}
