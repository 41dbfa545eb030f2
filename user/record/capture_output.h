/*
 * The file that `record` writes. It is locked while it is in use, so that no other recorder
 * replaces it. One that is to replace another has no name until the caller finds it worth that.
 * These functions tell their failures.
 */
#pragma once

#include <limits.h>

#include "analysis/capture/file.h"
#include "user/cli/staged_file.h"

struct capture_output {
	char path[PATH_MAX];
	const char *name; /* the end of `path` */
	struct capture_writer *writer;
	bool is_waiting; /* the old file still has the name */
	bool is_in_memory; /* while it waits, where files cannot be without a name */
	int folder, writers_fd, old_fd;
	struct staged_file file; /* holds the lock */
};

#define NO_CAPTURE_OUTPUT ((struct capture_output){ .folder = -1, .old_fd = -1, .file.fd = -1 })

/* `wanted` is a file, a folder, or NULL for the current one. Close `output` also on failure. */
int capture_output_open(struct capture_output *output, const char *wanted, bool replaces);
/* If it is waiting: takes the old file's place, with all that the writer has been given. */
int capture_output_replace(struct capture_output *output);
/* Frees the writer. A capture that is still waiting is gone then, and so is one not `kept`. */
void capture_output_close(struct capture_output *output, bool kept);
