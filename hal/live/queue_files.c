#include "hal/live/queue_files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "analysis/support/map.h"
#include "analysis/support/vec.h"

/* Far above 32,768 queues of under 1,000 bytes each. */
#define MAX_LIST_BYTES (128UL << 20)
#define FIRST_LIST_BYTES (64UL << 10)
#define CHANNEL_TEXT_SIZE 2048
#define STALE_REREADS 8

struct queue_file {
	char *path;
	int fd;
	bool rereads; /* the open file was seen to give fresh text */
	unsigned changes; /* that only opening it again showed */
	struct queue_state last;
};

int queue_owners_list(const char *procfs, int pid, int (*found)(void *context, int pid, int device),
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
		err = found(context, owner, device);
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

			capacity = capacity ? capacity * 2 : FIRST_LIST_BYTES;
			if (capacity > MAX_LIST_BYTES)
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

static void channels_path(const char *procfs, int device, char out[PATH_MAX])
{
	snprintf(out, PATH_MAX, "%s/trs_chan/dev%d-ts0", procfs, device);
}

/* The files are called chan<id>-<type name>. -1 for any other name. */
static long channel_number(const char *name)
{
	return strncmp(name, "chan", strlen("chan")) == 0 ? strtol(name + strlen("chan"), NULL, 10)
							  : -1;
}

struct listing {
	int pid;
	VEC(struct queue_state) queues; /* of that process */
	struct map cut_off; /* id -> index */
	struct map known_channels; /* of any process */
};

static int take_listed(void *context, const struct queue_state *queue)
{
	struct listing *listing = context;

	if (!queue->is_cut_off && map_set(&listing->known_channels, queue->channel, 1))
		return -ENOMEM;
	if (queue->pid != listing->pid)
		return 0;
	if (queue->is_cut_off && map_set(&listing->cut_off, queue->id, listing->queues.count))
		return -ENOMEM;
	return VEC_PUSH(listing->queues, *queue);
}

/* A queue's own file has room for all its text, and says which queue it is. */
static void complete_cut_off(const char *procfs, int device, struct listing *listing)
{
	char path[PATH_MAX];
	struct dirent *entry;
	DIR *folder;

	channels_path(procfs, device, path);
	folder = listing->cut_off.count ? opendir(path) : NULL;
	while (folder && listing->cut_off.count && (entry = readdir(folder))) {
		long channel = channel_number(entry->d_name);
		int fd = channel < 0 || map_find(&listing->known_channels, channel)
				 ? -1
				 : openat(dirfd(folder), entry->d_name, O_RDONLY | O_CLOEXEC);
		struct queue_state state = { 0 };
		const uint64_t *index;

		if (fd < 0)
			continue;
		/* Software channels number their queues apart, and have no hardware state. */
		if (read_state(fd, &state) == 0 && queue_state_readable(&state) &&
		    (index = map_find(&listing->cut_off, state.id))) {
			state.pid = listing->pid;
			listing->queues.items[*index] = state;
			map_remove(&listing->cut_off, state.id);
		}
		close(fd);
	}
	if (folder)
		closedir(folder);
}

void queue_list_path(const char *procfs, int device, char out[PATH_MAX])
{
	snprintf(out, PATH_MAX, "%s/trs_core/ts_inst/dev%d-ts0/hw_sq", procfs, device);
}

int queue_list_read(const char *procfs, int pid, int device,
		    int (*found)(void *context, const struct queue_state *), void *context)
{
	struct listing listing = { .pid = pid };
	char path[PATH_MAX], *text = NULL;
	int fd, err;

	queue_list_path(procfs, device, path);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return -errno;
	err = read_whole(fd, &text);
	close(fd);
	if (!err && text)
		err = queue_list_parse(text, take_listed, &listing);
	free(text);
	if (!err)
		complete_cut_off(procfs, device, &listing);
	VEC_FOR(queue, listing.queues)
		err = err ?: found(context, queue);
	VEC_FREE(listing.queues);
	map_free(&listing.cut_off);
	map_free(&listing.known_channels);
	return err;
}

static int find_channel(const char *procfs, int device, int channel, char **out)
{
	char folder_path[PATH_MAX];
	struct dirent *entry;
	int err = -ENOENT;
	DIR *folder;

	channels_path(procfs, device, folder_path);
	folder = channel < 0 ? NULL : opendir(folder_path);
	if (!folder)
		return channel < 0 ? err : -errno;
	while (err == -ENOENT && (entry = readdir(folder))) {
		if (channel_number(entry->d_name) != channel)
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

const char *queue_file_path(const struct queue_file *file)
{
	return file->path;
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
