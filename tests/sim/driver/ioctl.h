/* What the driver does for /dev/davinci_manager, whichever front end serves the node. */
#pragma once

#include <sys/types.h>

#include "tests/sim/abi.h"
#include "tests/sim/device/model.h"

/* One open of the node. Starts zeroed. */
struct driver_file {
	bool is_memory;
	uint32_t process; /* set once it is bound to the task driver */
	uint64_t copy_end_ns;
};

struct driver_call {
	struct driver_file *file;
	pid_t thread;
	uint32_t command;
	void *user_address;
	/* The front end copies this in and out, as the command's direction and size bits say. */
	union {
		struct sqcq_input alloc;
		struct sqcq_query query;
		struct task_send send;
		struct report_recv recv;
		struct svm2_argument svm2;
		struct svm3_copy svm3_copy;
		struct svm3_pages svm3_pages;
	} argument;
	uint64_t start_ns;
	uint64_t resume_ns;
	bool interruptible;
};

/* Never blocks. Returns 0, -errno, or -EINPROGRESS: call again at call->resume_ns. */
int driver_ioctl(struct model *model, struct driver_call *call);
void driver_release(struct model *model, const struct driver_file *file);
