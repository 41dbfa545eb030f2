/* npu-cuse: serves a simulated host's device node as a real character device. */
#include "tests/sim/driver/calls.h"

#include <cuse_lowlevel.h>
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>

static struct driver_file *file_of(const struct fuse_file_info *info)
{
	return (struct driver_file *)(uintptr_t)info->fh; /* NOLINT(performance-no-int-to-ptr) */
}

static void on_ready(void *model)
{
	(void)model;
	puts("ready");
	fflush(stdout);
}

static void on_open(fuse_req_t request, struct fuse_file_info *info)
{
	info->fh = (uintptr_t)calloc(1, sizeof(struct driver_file));
	if (info->fh)
		fuse_reply_open(request, info);
	else
		fuse_reply_err(request, ENOMEM);
}

static void on_release(fuse_req_t request, struct fuse_file_info *info)
{
	driver_release(fuse_req_userdata(request), file_of(info));
	free(file_of(info));
	fuse_reply_err(request, 0);
}

static void on_ioctl(fuse_req_t request, int command, void *address, struct fuse_file_info *info,
		     unsigned int flags, const void *input, size_t input_size, size_t output_size)
{
	(void)flags;
	(void)output_size;
	calls_start(request, file_of(info), command, address, input, input_size);
}

int main(int argc, char **argv)
{
	static const struct cuse_lowlevel_ops operations = {
		.init_done = on_ready,
		.open = on_open,
		.release = on_release,
		.ioctl = on_ioctl,
	};
	char *options[] = { argv[0], "-f", "-s" }, name[128];
	const char *properties[] = { name };
	struct cuse_info device = { .dev_info_argc = 1, .dev_info_argv = properties };
	struct fuse_session *session;
	int threaded;

	if (argc != 3)
		errx(2, "usage: npu-cuse FOLDER NAME, where npu-driver already serves FOLDER");
	/* The kernel lists the major under this name in /proc/devices. */
	snprintf(name, sizeof(name), "DEVNAME=%s", argv[2]);
	session = cuse_lowlevel_setup(sizeof(options) / sizeof(options[0]), options, &device,
				      &operations, &threaded, model_map(argv[1], false));
	if (!session)
		errx(1, "cannot make a device: this needs root and /dev/cuse");
	setpriority(PRIO_PROCESS, 0, -20);
	prctl(PR_SET_TIMERSLACK, 1);
	calls_serve(session);
	cuse_lowlevel_teardown(session);
	return 0;
}
