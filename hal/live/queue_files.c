#include "hal/live/queue_files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Far above 32,768 queues of under 1,000 bytes each with their streams. */
#define MAX_SUMMARY_BYTES (128UL << 20)
#define FIRST_SUMMARY_BYTES (64UL << 10)
#define CHANNEL_TEXT_SIZE 2048
#define STALE_REREADS 8

struct queue_file {
	char *path;
	int fd;
	bool rereads; /* the open file was seen to give fresh text */
	unsigned changes; /* that only opening it again showed */
	struct queue_state last;
};

int queue_owners_list(const char *procfs, int pid,
		      int (*found)(void *context, int pid, int device, const char *summary_path),
		      void *context)
{
	char path[PATH_MAX];
	struct dirent *entry;
	int err = 0, owner, device;
	DIR *folder;

	snprintf(path, sizeof(path), "%s/trs_core/proc", procfs);
	folder = opendir(path);
	if (!folder)
		return -errno;
	while (!err && (entry = readdir(folder))) {
		if (!queue_folder_parse(entry->d_name, &owner, &device) || (pid && owner != pid))
			continue;
		snprintf(path, sizeof(path), "%s/trs_core/proc/%s/summary", procfs, entry->d_name);
		err = found(context, owner, device, path);
	}
	closedir(folder);
	return err;
}

static int read_whole(int fd, char **text)
{
	size_t size = 0, capacity = 0;

	for (;;) {
		ssize_t got;

		if (size + 1 >= capacity) {
			char *grown;

			capacity = capacity ? capacity * 2 : FIRST_SUMMARY_BYTES;
			if (capacity > MAX_SUMMARY_BYTES)
				return -EFBIG;
			grown = realloc(*text, capacity);
			if (!grown)
				return -ENOMEM;
			*text = grown;
		}
		got = read(fd, *text + size, capacity - size - 1);
		if (got <= 0) {
			(*text)[size] = '\0';
			return got ? -errno : 0;
		}
		size += got;
	}
}

int queue_summary_read(const char *summary_path,
		       int (*found)(void *context, const struct queue_state *), void *context)
{
	int fd = open(summary_path, O_RDONLY | O_CLOEXEC), err;
	char *text = NULL;

	if (fd < 0)
		return -errno;
	err = read_whole(fd, &text);
	close(fd);
	if (!err && text)
		err = queue_summary_parse(text, found, context);
	free(text);
	return err;
}

/* The file is called chan<id>-<type name>, and `summary` does not give the type. */
static int find_channel(const char *procfs, int device, int channel, char **out)
{
	char folder_path[PATH_MAX], prefix[32];
	struct dirent *entry;
	int err = -ENOENT;
	DIR *folder;

	snprintf(folder_path, sizeof(folder_path), "%s/trs_chan/dev%d-ts0", procfs, device);
	snprintf(prefix, sizeof(prefix), "chan%d-", channel);
	folder = opendir(folder_path);
	if (!folder)
		return -errno;
	while (err == -ENOENT && (entry = readdir(folder))) {
		if (strncmp(entry->d_name, prefix, strlen(prefix)) != 0)
			continue;
		err = asprintf(out, "%s/%s", folder_path, entry->d_name) < 0 ? -ENOMEM : 0;
		if (err)
			*out = NULL;
	}
	closedir(folder);
	return err;
}

int queue_file_open(const char *procfs, int device, int channel, struct queue_file **out)
{
	struct queue_file *file = calloc(1, sizeof(*file));
	int err;

	if (!file)
		return -ENOMEM;
	file->fd = -1;
	err = find_channel(procfs, device, channel, &file->path);
	if (err) {
		queue_file_free(file);
		return err;
	}
	*out = file;
	return 0;
}

static int read_state(int fd, struct queue_state *out)
{
	char text[CHANNEL_TEXT_SIZE];
	ssize_t size = pread(fd, text, sizeof(text) - 1, 0);

	if (size < 0)
		return -errno;
	text[size] = '\0';
	*out = queue_channel_parse(text);
	return 0;
}

/*
 * Reading an open file again is much cheaper than opening it, but only the kernel's habit makes
 * that give new text. So reopen until the open file has been seen to change.
 */
int queue_file_read(struct queue_file *file, struct queue_state *out)
{
	int err;

	if (file->fd >= 0) {
		if (read_state(file->fd, out) == 0 && queue_state_readable(out)) {
			file->rereads |=
				out->head != file->last.head || out->tail != file->last.tail;
			if (file->rereads)
				return 0;
		}
		close(file->fd);
	}
	file->fd = open(file->path, O_RDONLY | O_CLOEXEC);
	if (file->fd < 0)
		return -errno;
	err = read_state(file->fd, out);
	if (err)
		return err;
	if (file->changes < STALE_REREADS)
		file->changes += out->head != file->last.head || out->tail != file->last.tail;
	file->last = *out;
	/* A stale read before each fresh one would date the sample too early. */
	if (file->changes == STALE_REREADS && !file->rereads) {
		close(file->fd);
		file->fd = -1;
	}
	return 0;
}

void queue_file_free(struct queue_file *file)
{
	if (!file)
		return;
	if (file->fd >= 0)
		close(file->fd);
	free(file->path);
	free(file);
}
