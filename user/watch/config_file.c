#include "user/watch/config_file.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "user/cli/invoker.h"
#include "user/cli/messages.h"
#include "user/watch/safe_paths.h"

#define LOCK_NAME ".msprof-bpf.lock"
/* An editor may take this long from emptying or moving the file to having written the new one. */
#define WRITING_NS (500 * NS_PER_MS)
/* Saving may also touch the file again after its last byte. */
#define SAME_EDIT_NS (250 * NS_PER_MS)

static struct file_stamp stamp_of(const struct stat *status)
{
	return (struct file_stamp){ status->st_dev, status->st_ino, status->st_size,
				    status->st_mtim.tv_sec * NS_PER_S + status->st_mtim.tv_nsec };
}

static struct file_stamp stamp_now(const struct config_file *file)
{
	struct stat status;

	return lstat(file->path, &status) ? (struct file_stamp){ 0 } : stamp_of(&status);
}

/* The folder may have been made anew since the last time, and the lock with it. */
static int enter_folder(struct config_file *file, unsigned flags, struct sentence *why)
{
	int folder = safe_open_folder(file->folder, flags | FOLDER_TRUSTED, why);
	pid_t holder = 0;

	if (folder < 0)
		return folder;
	if (file->lock >= 0)
		close(file->lock);
	file->lock = safe_lock(folder, LOCK_NAME, &holder);
	if (file->lock >= 0)
		return folder;
	if (file->lock == -EBUSY)
		say(why, "another `watch` (pid %d) follows it already; stop that one first",
		    holder);
	else
		say(why,
		    "cannot lock " LOCK_NAME
		    " beside it: %s; remove that, or choose another folder",
		    strerror(-file->lock));
	close(folder);
	return file->lock;
}

static int open_trusted(struct config_file *file, int folder, struct sentence *why)
{
	int fd = openat(folder, PROFILER_CONFIG_NAME,
			O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	struct stat status;

	if (fd < 0) {
		say(why, "%s; put a plain file there",
		    errno == ELOOP ? "it is a symbolic link, which is never followed"
				   : strerror(errno));
		return -1;
	}
	if (fstat(fd, &status) || !S_ISREG(status.st_mode)) {
		say(why, "it is no plain file; put one there");
	} else if (safe_from_others(&status, file->path, why)) {
		file->stamp = stamp_of(&status);
		return fd;
	}
	close(fd);
	return -1;
}

static int create_default(int folder, struct sentence *why)
{
	struct stat status;
	int err, fd;

	if (fstatat(folder, PROFILER_CONFIG_NAME, &status, AT_SYMLINK_NOFOLLOW) == 0)
		return 0;
	err = safe_replace_file(folder, PROFILER_CONFIG_NAME, profiler_config_default,
				strlen(profiler_config_default));
	if (err) {
		say(why, "%s; choose another folder", strerror(-err));
		return err;
	}
	fd = safe_open_own_file(folder, PROFILER_CONFIG_NAME);
	if (fd >= 0) {
		invoker_own(fd);
		close(fd);
	}
	return 0;
}

int config_file_open(struct config_file *file, const char *folder_path)
{
	struct sentence why = { 0 };
	int folder, fd = -1;

	*file = (struct config_file){ .folder = folder_path, .lock = -1 };
	if (asprintf(&file->path, "%s/" PROFILER_CONFIG_NAME, folder_path) < 0) {
		file->path = NULL;
		return -ENOMEM;
	}
	folder = enter_folder(file, FOLDER_CREATE, &why);
	if (folder >= 0) {
		fd = create_default(folder, &why) ? -1 : open_trusted(file, folder, &why);
		close(folder);
	}
	if (fd < 0)
		return fail("cannot follow %s: %s", file->path, why.text);
	close(fd);
	return 0;
}

void config_file_close(struct config_file *file)
{
	if (file->path && file->lock >= 0)
		close(file->lock);
	free(file->path);
}

/* Returns the size, or -1 with a complaint. `bytes` has room for one more than is allowed. */
static ssize_t read_bytes(struct config_file *file, char *bytes)
{
	int folder = enter_folder(file, 0, &file->complaint);
	int fd = folder < 0 ? -1 : open_trusted(file, folder, &file->complaint);
	ssize_t size = fd < 0 ? -1 : read(fd, bytes, PROFILER_CONFIG_MAX_BYTES + 1);
	struct stat status;

	if (fd >= 0 && size < 0)
		say(&file->complaint, "%s; save it again", strerror(errno));
	else if (size > PROFILER_CONFIG_MAX_BYTES)
		say(&file->complaint, "it is over 1 MiB; shorten it");
	/* What we read may be newer than its stamp, which must not then count as another edit. */
	else if (fd >= 0 && fstat(fd, &status) == 0 && status.st_size == size)
		file->stamp = stamp_of(&status);
	if (fd >= 0)
		close(fd);
	if (folder >= 0)
		close(folder);
	return file->complaint.length ? -1 : size;
}

static void warn_of_key(void *context, const char *sentence)
{
	(void)context;
	warn_user(PROFILER_CONFIG_NAME ": %s", sentence);
}

static bool is_same_edit(struct config_file *file, const char *bytes, size_t size)
{
	uint64_t last_hash = file->taken_hash;

	while (size && strchr(" \r\n", bytes[size - 1]))
		size--;
	file->taken_hash = hash_bytes(bytes, size);
	return file->taken_hash == last_hash && file->changed_ns < file->taken_ns + SAME_EDIT_NS;
}

static bool read_edit(struct config_file *file, struct profiler_config *config)
{
	char *bytes = malloc(PROFILER_CONFIG_MAX_BYTES + 1);
	ssize_t size = bytes ? read_bytes(file, bytes) : -1;
	int err = bytes ? -EINVAL : -ENOMEM;

	if (size >= 0 && !is_same_edit(file, bytes, size)) {
		err = profiler_config_parse(bytes, size,
					    (struct config_listener){ warn_of_key, NULL }, config,
					    &file->complaint);
		if (err)
			profiler_config_free(config);
		else
			file->taken_ns = file->changed_ns;
	}
	if (err == -ENOMEM)
		say(&file->complaint, "memory ran out; save it again");
	free(bytes);
	return !err;
}

bool config_file_poll(struct config_file *file, uint64_t now_ns, struct profiler_config *config)
{
	struct file_stamp stamp = stamp_now(file);

	if (memcmp(&stamp, &file->stamp, sizeof(stamp)) == 0) {
		if (file->complaint.length && now_ns >= file->changed_ns + WRITING_NS) {
			warn_user("no capture is taken for %s: %s", file->path,
				  file->complaint.text);
			file->complaint.length = 0;
		}
		return false;
	}
	file->stamp = stamp;
	file->changed_ns = now_ns;
	file->complaint.length = 0;
	if (!stamp.modified_ns && !stamp.inode)
		say(&file->complaint,
		    "it has been deleted; a new file is followed as soon as it is there");
	return !file->complaint.length && read_edit(file, config);
}
