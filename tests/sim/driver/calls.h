/*
 * Serves a libfuse session from one thread. An ioctl that has to wait is put aside and answered
 * when it is due, so it holds up nothing else. FUSE and CUSE sessions can both use this.
 */
#pragma once

#define FUSE_USE_VERSION 35
#include <fuse_lowlevel.h>

#include "tests/sim/driver/ioctl.h"

/* The session's user data must be the model. */
void calls_start(fuse_req_t request, struct driver_file *file, uint32_t command, void *address,
		 const void *input, size_t input_size);
/* Returns when the session is unmounted or signalled. */
void calls_serve(struct fuse_session *session);
