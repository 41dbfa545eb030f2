#include "user/record/capture_output.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "user/cli/messages.h"
#include "user/cli/private_files.h"

#define MAX_NAME_TRIES 100

static int tell(const struct capture_output *output, int err)
{
	switch (err) {
	case 0:
	case -ENOMEM:
		return err;
	case -EBUSY:
		return fail("another msprof-bpf is recording to %s; wait for it or stop it, or "
			    "choose another name with -o",
			    output->path);
	case -EEXIST:
		return fail("%s exists already; choose another name with -o, or replace a file "
			    "with --force",
			    output->path);
	default:
		return fail("cannot write %s: %s; choose another place with -o", output->path,
			    private_error_text(err));
	}
}

/*
 * False if another recorder has the file. A read lock needs no right to write, and one beyond any
 * data hinders no reader where locks are mandatory, as on SMB. Without locks, nobody has it.
 */
static bool claim(int fd)
{
	struct flock lock = { .l_type = F_RDLCK, .l_start = INT64_MAX - 1, .l_len = 1 };

	fcntl(fd, F_OFD_SETLK, &lock);
	lock.l_type = F_WRLCK;
	return fcntl(fd, F_OFD_GETLK, &lock) || lock.l_type == F_UNLCK;
}

static bool has_name(const struct capture_output *output, int fd)
{
	struct stat named, opened;

	return fstatat(output->folder, output->name, &named, AT_SYMLINK_NOFOLLOW) == 0 &&
	       fstat(fd, &opened) == 0 && named.st_dev == opened.st_dev &&
	       named.st_ino == opened.st_ino;
}

/* Whatever plain file has the name now. So of two that would replace it, the second is refused. */
static int claim_old(struct capture_output *output)
{
	struct stat old;

	if (output->old_fd >= 0 && has_name(output, output->old_fd))
		return 0;
	if (output->old_fd >= 0)
		close(output->old_fd);
	output->old_fd = -1;
	if (fstatat(output->folder, output->name, &old, AT_SYMLINK_NOFOLLOW) == 0 &&
	    S_ISREG(old.st_mode))
		output->old_fd = openat(output->folder, output->name,
					O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	return output->old_fd < 0 || claim(output->old_fd) ? 0 : -EBUSY;
}

static int create(struct capture_output *output)
{
	if (output->folder < 0)
		output->folder = private_open_parent(output->path, &output->name);
	if (output->folder < 0)
		return output->folder;
	output->file.fd = private_create_file_at(output->folder, output->name);
	return MIN(output->file.fd, 0);
}

static int create_default(struct capture_output *output, const char *folder)
{
	time_t now = time(NULL);
	char stamp[32], again[16] = "", host[HOST_NAME_MAX + 1] = "";
	int err = -EEXIST;

	/* All hosts of a cluster may write into one folder, in the same second. */
	gethostname(host, HOST_NAME_MAX);
	host[strcspn(host, "./")] = '\0';
	strftime(stamp, sizeof(stamp), "%Y%m%d-%H%M%S", localtime(&now));
	for (int try = 1; err == -EEXIST && try < MAX_NAME_TRIES; try++) {
		snprintf(output->path, sizeof(output->path), "%s%smsprof-%s-%s%s" CAPTURE_SUFFIX,
			 folder, *folder && folder[strlen(folder) - 1] != '/' ? "/" : "", stamp,
			 host, again);
		err = create(output);
		snprintf(again, sizeof(again), "-%d", try + 1);
	}
	return err;
}

static int create_named(struct capture_output *output, const char *path, bool replaces)
{
	int err;

	snprintf(output->path, sizeof(output->path), "%s", path);
	err = create(output);
	if (err != -EEXIST)
		return err;
	err = claim_old(output);
	if (err || !replaces)
		return err ?: -EEXIST;
	if (staged_file_check(output->folder, output->name, true))
		return fail(
			"%s is no plain file, so it is not replaced; choose another name with -o",
			path);
	output->is_waiting = true;
	err = staged_file_create(output->folder, &output->file);
	if (err || !output->file.is_named)
		return err;
	/* As on NFS. The wait may be long, and a kill must leave nothing, so it waits in memory. */
	staged_file_close(&output->file);
	output->is_in_memory = true;
	output->file.fd = memfd_create("capture", MFD_CLOEXEC);
	return output->file.fd < 0 ? -errno : 0;
}

int capture_output_open(struct capture_output *output, const char *wanted, bool replaces)
{
	/* If this fails, so will the file. */
	int fd = wanted && wanted[strlen(wanted) - 1] == '/' ? private_open_folder(wanted) : -1;
	struct stat status;
	int err;

	if (fd >= 0)
		close(fd);
	if (!wanted || (stat(wanted, &status) == 0 && S_ISDIR(status.st_mode)))
		err = create_default(output, wanted ?: "");
	else
		err = create_named(output, wanted, replaces);
	if (!err) {
		claim(output->file.fd);
		output->writers_fd = fcntl(output->file.fd, F_DUPFD_CLOEXEC, 0);
		err = output->writers_fd < 0
			      ? -errno
			      : capture_writer_new(output->writers_fd, &output->writer);
	}
	return err == ALREADY_TOLD ? err : tell(output, err);
}

static int move_to_copy(struct capture_output *output)
{
	struct staged_file copy;
	int err = staged_file_create(output->folder, &copy);
	off_t offset = 0;
	ssize_t size;

	if (err)
		return err;
	while ((size = sendfile(copy.fd, output->file.fd, &offset, INT32_MAX)) > 0)
		;
	if (size < 0 || dup3(copy.fd, output->writers_fd, O_CLOEXEC) < 0) {
		err = -errno;
		staged_file_close(&copy);
		return err;
	}
	claim(copy.fd);
	staged_file_close(&output->file);
	output->file = copy;
	return 0;
}

int capture_output_replace(struct capture_output *output)
{
	int err;

	if (!output->is_waiting)
		return 0;
	err = capture_writer_flush(output->writer) ?: claim_old(output);
	if (!err && output->is_in_memory)
		err = move_to_copy(output);
	if (!err)
		err = staged_file_publish(&output->file, output->name, true);
	if (err)
		return tell(output, err);
	output->is_waiting = false;
	/* So that its room is given back. */
	if (output->old_fd >= 0)
		close(output->old_fd);
	output->old_fd = -1;
	return 0;
}

void capture_output_close(struct capture_output *output, bool kept)
{
	if (!kept && output->file.fd >= 0 && has_name(output, output->file.fd))
		unlinkat(output->folder, output->name, 0);
	capture_writer_free(output->writer);
	staged_file_close(&output->file);
	if (output->old_fd >= 0)
		close(output->old_fd);
	if (output->folder >= 0)
		close(output->folder);
	*output = NO_CAPTURE_OUTPUT;
}
