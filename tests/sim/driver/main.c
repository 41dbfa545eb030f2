/* npu-driver: serves one simulated host's device node and procfs through FUSE. */
#include <err.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "tests/sim/driver/calls.h"
#include "tests/sim/driver/procfs.h"
#include "tests/sim/driver/tree.h"

#define CACHE_SECONDS 3600.0
#define COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))

struct open_file {
	struct driver_file driver;
	char *text;
	size_t size;
};

struct search {
	const char *name;
	uint64_t found;
};

struct listing {
	fuse_req_t request;
	off_t skip, seen;
	size_t used;
	bool full;
	char entries[4096];
};

static struct open_file *file_of(const struct fuse_file_info *info)
{
	return (struct open_file *)(uintptr_t)info->fh; /* NOLINT(performance-no-int-to-ptr) */
}

static void match_entry(void *context, const char *name, uint64_t node)
{
	struct search *search = context;

	if (!strcmp(name, search->name))
		search->found = node;
}

static void on_lookup(fuse_req_t request, fuse_ino_t folder, const char *name)
{
	struct search search = { name, 0 };

	tree_list(fuse_req_userdata(request), folder, match_entry, &search);
	if (!search.found) {
		fuse_reply_err(request, ENOENT);
		return;
	}
	struct fuse_entry_param entry = {
		.ino = search.found,
		.attr = tree_stat(search.found),
		.attr_timeout = CACHE_SECONDS,
		.entry_timeout = tree_is_stable(search.found) ? CACHE_SECONDS : 0,
	};
	fuse_reply_entry(request, &entry);
}

static void on_getattr(fuse_req_t request, fuse_ino_t node, struct fuse_file_info *info)
{
	struct stat status = tree_stat(node);

	(void)info;
	fuse_reply_attr(request, &status, CACHE_SECONDS);
}

static void list_entry(void *context, const char *name, uint64_t node)
{
	struct listing *listing = context;
	struct stat status = tree_stat(node);
	size_t room = sizeof(listing->entries) - listing->used, size;

	if (++listing->seen <= listing->skip || listing->full)
		return;
	size = fuse_add_direntry(listing->request, listing->entries + listing->used, room, name,
				 &status, listing->seen);
	listing->full = size > room;
	if (!listing->full)
		listing->used += size;
}

static void on_readdir(fuse_req_t request, fuse_ino_t folder, size_t size, off_t offset,
		       struct fuse_file_info *info)
{
	struct listing listing = { .request = request, .skip = offset };

	(void)info;
	(void)size; /* the kernel asks for a page or more */
	tree_list(fuse_req_userdata(request), folder, list_entry, &listing);
	fuse_reply_buf(request, listing.entries, listing.used);
}

static void on_open(fuse_req_t request, fuse_ino_t node, struct fuse_file_info *info)
{
	if (!tree_exists(fuse_req_userdata(request), node)) {
		fuse_reply_err(request, ENOENT);
		return;
	}
	info->fh = (uintptr_t)calloc(1, sizeof(struct open_file));
	info->direct_io = 1;
	if (info->fh)
		fuse_reply_open(request, info);
	else
		fuse_reply_err(request, ENOMEM);
}

static void on_release(fuse_req_t request, fuse_ino_t node, struct fuse_file_info *info)
{
	struct open_file *file = file_of(info);

	(void)node;
	driver_release(fuse_req_userdata(request), &file->driver);
	free(file->text);
	free(file);
	fuse_reply_err(request, 0);
}

static int refresh_text(struct model *model, fuse_ino_t node, struct open_file *file)
{
	FILE *out;

	if (!tree_exists(model, node))
		return -EIO;
	free(file->text);
	file->text = NULL;
	out = open_memstream(&file->text, &file->size);
	if (!out)
		return -ENOMEM;
	tree_write_text(model, node, out);
	return fclose(out) ? -ENOMEM : 0;
}

/* Like seq_file: a read from the start makes new text, and later reads go on in it. */
static void on_read(fuse_req_t request, fuse_ino_t node, size_t size, off_t offset,
		    struct fuse_file_info *info)
{
	struct open_file *file = file_of(info);
	int error = offset && file->text ? 0 : refresh_text(fuse_req_userdata(request), node, file);
	size_t start = (size_t)offset < file->size ? (size_t)offset : file->size;
	size_t left = file->size - start;

	if (error)
		fuse_reply_err(request, -error);
	else
		fuse_reply_buf(request, file->text + start, size < left ? size : left);
}

static void on_ioctl(fuse_req_t request, fuse_ino_t node, unsigned int command, void *address,
		     struct fuse_file_info *info, unsigned int flags, const void *input,
		     size_t input_size, size_t output_size)
{
	(void)flags;
	(void)output_size;
	if (tree_is_manager(node))
		calls_start(request, &file_of(info)->driver, command, address, input, input_size);
	else
		fuse_reply_err(request, ENOTTY);
}

static const struct fuse_lowlevel_ops operations = {
	.lookup = on_lookup,
	.getattr = on_getattr,
	.readdir = on_readdir,
	.open = on_open,
	.release = on_release,
	.read = on_read,
	.ioctl = on_ioctl,
};

static int choose(const char *word, const char *const *choices, int count)
{
	for (int i = 0; i < count; i++)
		if (!strcmp(word, choices[i]))
			return i;
	errx(2, "unknown chip or send mode '%s'", word);
}

static uint32_t parse_count(const char *text, const char *what, uint32_t least, uint32_t most)
{
	char *end;
	unsigned long value = strtoul(text, &end, 10);

	if (*end || value < least || value > most)
		errx(2, "%s must be from %u to %u, not '%s'", what, least, most, text);
	return value;
}

static struct model *create_model(char **argv)
{
	static const char *const chips[] = { "910B", "950", "310P" };
	enum chip chip = choose(argv[2], chips, COUNT(chips));
	enum send_mode mode = choose(argv[3], send_mode_names, COUNT(send_mode_names));
	uint32_t depth = parse_count(argv[4], "DEPTH", 8, MAX_DEPTH);
	uint32_t device_count = parse_count(argv[5], "DEVICES", 1, MAX_DEVICES);
	struct model *model = model_map(argv[1], true);

	model->chip = chip;
	model->mode = mode;
	model->depth = depth;
	model->device_count = device_count;
	return model;
}

int main(int argc, char **argv)
{
	char *options[] = { argv[0], "-o", "allow_other,fsname=npu-driver" };
	struct fuse_args arguments = FUSE_ARGS_INIT(COUNT(options), options);
	struct fuse_session *session;
	const char *release = getenv("NPU_SIM_DRIVER");
	char mount_point[PATH_MAX];

	if (argc != 6)
		errx(2, "usage: npu-driver FOLDER 910B|950|310P uio_t|uio_d|kio DEPTH DEVICES");
	if (release && strcmp(release, "8.5") == 0)
		procfs_queue_text_bytes = 512;
	session = fuse_session_new(&arguments, &operations, sizeof(operations), create_model(argv));
	snprintf(mount_point, sizeof(mount_point), "%s/driver", argv[1]);
	if (mkdir(mount_point, 0755))
		err(1, "%s", mount_point);
	if (!session || fuse_set_signal_handlers(session) ||
	    fuse_session_mount(session, mount_point))
		errx(1, "cannot mount %s: this needs root and /dev/fuse", mount_point);
	/* This stands in for kernel code, which neither queues for a CPU nor wakes late. */
	setpriority(PRIO_PROCESS, 0, -20);
	prctl(PR_SET_TIMERSLACK, 1);
	puts("ready");
	fflush(stdout);
	calls_serve(session);
	fuse_session_unmount(session);
	fuse_session_destroy(session);
	fuse_opt_free_args(&arguments);
	return 0;
}
