#include "user/process/job_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/support/map.h"
#include "analysis/support/text.h"

/* What the proxy holds for it. */
struct handle {
	int fd;
	uint64_t identity, size;
	char *view; /* the whole file, mapped once something is pinned */
};

struct request {
	struct handle handle;
	uint64_t offset, size;
};

struct job_file {
	char *path, *name;
	struct resource resource;
	struct handle handle;
	unsigned generation;
	bool is_open, has_stalled;
	uint64_t position; /* of a stream */
};

/* Merely opening a device can change it, and a job can map another file at any moment. */
static ssize_t run_open(const struct proxy_arguments *arguments)
{
	int pinned = open(arguments->input, O_PATH | O_CLOEXEC), fd = -ENOEXEC;
	struct handle *handle = arguments->output;
	struct stat status;
	char same[32];

	if (pinned < 0)
		return -errno;
	if (fstat(pinned, &status) == 0 && S_ISREG(status.st_mode)) {
		snprintf(same, sizeof(same), "/proc/self/fd/%d", pinned);
		/* A lease on the file must not make us wait. */
		fd = open(same, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
		fd = fd < 0 ? -errno : fd;
	}
	close(pinned);
	if (fd < 0)
		return fd;
	*handle = (struct handle){ .fd = fd,
				   .identity = hash_mix(hash_mix(0, status.st_dev), status.st_ino),
				   .size = status.st_size };
	return sizeof(*handle);
}

static ssize_t run_readlink(const struct proxy_arguments *arguments)
{
	ssize_t size = readlink(arguments->input, arguments->output, arguments->output_size);

	return size < 0 ? -errno : size;
}

static ssize_t run_read(const struct proxy_arguments *arguments)
{
	const struct request *request = arguments->input;
	size_t done = 0;
	ssize_t got = 1;

	while (done < arguments->output_size && got > 0) {
		got = pread(request->handle.fd, (char *)arguments->output + done,
			    arguments->output_size - done, (off_t)(request->offset + done));
		if (got < 0)
			return -errno;
		done += got;
	}
	return (ssize_t)done;
}

/* A read would not do: FUSE's direct_io passes the page cache by. */
static ssize_t run_pin(const struct proxy_arguments *arguments)
{
	const struct request *request = arguments->input;
	uint64_t start = request->offset - request->offset % getpagesize();
	uint64_t end = MIN(request->offset + request->size, request->handle.size);
	struct handle *handle = arguments->output;

	*handle = request->handle;
	if (request->offset >= end)
		return -EINVAL;
	if (!handle->view)
		handle->view = mmap(NULL, handle->size, PROT_READ, MAP_PRIVATE, handle->fd, 0);
	if (handle->view == MAP_FAILED)
		return -errno;
	/* Without the right to lock them, having just read them is the next best. */
	if (mlock(handle->view + start, end - start))
		(void)mmap(handle->view + start, end - start, PROT_READ,
			   MAP_PRIVATE | MAP_FIXED | MAP_POPULATE, handle->fd, (off_t)start);
	return sizeof(*handle);
}

static ssize_t run_close(const struct proxy_arguments *arguments)
{
	const struct handle *handle = arguments->input;

	if (handle->view)
		munmap(handle->view, handle->size);
	return close(handle->fd);
}

static bool is_open(const struct job_file *file)
{
	return file->is_open && file->generation == proxy_generation();
}

static void close_handle(struct job_file *file)
{
	if (is_open(file))
		proxy_call(&(struct proxy_call){ .run = run_close,
						 .input = &file->handle,
						 .input_size = sizeof(file->handle),
						 .resource = file->resource });
	file->is_open = false;
}

/* Also after the proxy was replaced, when the path may lead elsewhere. */
static int open_handle(struct job_file *file)
{
	uint64_t identity = file->handle.identity;
	ssize_t size = proxy_call(&(struct proxy_call){ .run = run_open,
							.input = file->path,
							.input_size = strlen(file->path) + 1,
							.output = &file->handle,
							.output_size = sizeof(file->handle),
							.resource = file->resource });

	if (size < 0)
		return (int)size;
	file->is_open = true;
	file->generation = proxy_generation();
	if (!identity || identity == file->handle.identity)
		return 0;
	close_handle(file);
	file->handle.identity = identity;
	return -ESTALE;
}

/* It takes over `name`. */
static int open_as(const char *path, char *name, struct resource resource, struct job_file **out)
{
	struct job_file *file = calloc(1, sizeof(*file));
	int err;

	if (!file) {
		free(name);
		return -ENOMEM;
	}
	*file = (struct job_file){ .path = strdup(path), .name = name, .resource = resource };
	err = file->path ? open_handle(file) : -ENOMEM;
	if (err) {
		job_file_free(file);
		return err;
	}
	*out = file;
	return 0;
}

struct resource folder_resource(const char *path)
{
	return (struct resource){ RESOURCE_FOLDER, hash_bytes(path, basename(path) - path), path };
}

/*
 * The way to a mapped file leads past the locks of its process. Going that far first keeps a
 * stuck process from being taken for a stuck mount.
 */
static int find_name(const char *path, char **out)
{
	char name[PATH_MAX] = "";
	struct proxy_call call = { .run = run_readlink,
				   .input = path,
				   .input_size = strlen(path) + 1,
				   .output = name,
				   .output_size = sizeof(name) - 1,
				   .resource.kind = RESOURCE_LOCKS };
	ssize_t size = 0;

	if (text_starts_with(path, "/proc/") && strstr(path, "/map_files/")) {
		call.resource.id = strtoul(path + strlen("/proc/"), NULL, 10);
		size = proxy_call(&call);
	}
	if (size < 0)
		return (int)size;
	*out = strdup(size ? name : path);
	return *out ? 0 : -ENOMEM;
}

int job_file_open(const char *path, uint64_t device, struct job_file **out)
{
	char *name = NULL;
	int err = find_name(path, &name);

	if (err)
		return err;
	return open_as(path, name,
		       device ? (struct resource){ RESOURCE_DEVICE, device, name }
			      : folder_resource(name),
		       out);
}

void job_file_free(struct job_file *file)
{
	if (!file)
		return;
	close_handle(file);
	free(file->path);
	free(file->name);
	free(file);
}

uint64_t job_file_identity(const struct job_file *file)
{
	return file->handle.identity;
}

uint64_t job_file_size(const struct job_file *file)
{
	return file->handle.size;
}

bool job_file_has_stalled(const struct job_file *file)
{
	return file->has_stalled;
}

static int keep_open(struct job_file *file)
{
	int err = is_open(file) ? 0 : open_handle(file);

	file->has_stalled |= err != 0;
	return err ? -ETIMEDOUT : 0;
}

ssize_t job_file_call(struct job_file *file, struct proxy_call *call, int *input)
{
	ssize_t result = keep_open(file);

	if (result)
		return result;
	*input = file->handle.fd;
	call->input = input;
	call->resource = file->resource;
	result = proxy_call(call);
	file->has_stalled |= result == -ETIMEDOUT;
	return result;
}

ssize_t job_file_read(struct job_file *file, void *out, size_t size, uint64_t offset)
{
	size_t done = 0;

	while (done < size) {
		struct request request = { .offset = offset + done };
		struct proxy_call call = { .run = run_read,
					   .input_size = sizeof(request),
					   .output = (char *)out + done,
					   .output_size = MIN(size - done, PROXY_OUTPUT_SIZE) };
		ssize_t got = job_file_call(file, &call, &request.handle.fd);

		if (got < 0)
			return got;
		done += got;
		if ((size_t)got < call.output_size)
			break;
	}
	return (ssize_t)done;
}

int job_file_pin(struct job_file *file, uint64_t offset, size_t size)
{
	struct request request = { .offset = offset, .size = size };
	struct proxy_call call = { .run = run_pin,
				   .input_size = sizeof(request),
				   .output = &file->handle,
				   .output_size = sizeof(file->handle) };
	ssize_t result = keep_open(file);

	request.handle = file->handle;
	if (!result)
		result = job_file_call(file, &call, &request.handle.fd);
	return (int)MIN(result, 0);
}

static ssize_t read_stream(void *cookie, char *out, size_t size)
{
	struct job_file *file = cookie;
	ssize_t got = job_file_read(file, out, size, file->position);

	if (got < 0) {
		errno = (int)-got;
		return -1;
	}
	file->position += got;
	return got;
}

static int close_stream(void *cookie)
{
	job_file_free(cookie);
	return 0;
}

FILE *job_file_open_proc(pid_t pid, pid_t thread, const char *name)
{
	const cookie_io_functions_t functions = { .read = read_stream, .close = close_stream };
	struct job_file *file = NULL;
	FILE *stream;
	char path[64];
	int err;

	snprintf(path, sizeof(path), "/proc/%d/%s", thread, name);
	err = open_as(path, NULL, (struct resource){ RESOURCE_LOCKS, pid, NULL }, &file);
	stream = err ? NULL : fopencookie(file, "r", functions);
	if (!stream) {
		job_file_free(file);
		errno = err ? -err : ENOMEM;
	}
	return stream;
}
