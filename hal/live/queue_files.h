/*
 * Reads queue state from the driver's procfs. Each queue read costs several device reads.
 *
 * No `summary` file is ever opened: in older drivers it follows pointers that an ending job frees.
 */
#pragma once

#include <limits.h>

#include "hal/abi/queue_text.h"

/* Calls `found` for each process (or only `pid`, if not 0) and device. Returns 0 or -errno. */
int queue_owners_list(const char *procfs, int pid, int (*found)(void *context, int pid, int device),
		      void *context);
/* The file that lists the queues of all processes on a device. */
void queue_list_path(const char *procfs, int device, char out[PATH_MAX]);
/* Reads every queue of one process and device. Returns 0, -errno or what `found` returned. */
int queue_list_read(const char *procfs, int pid, int device,
		    int (*found)(void *context, const struct queue_state *), void *context);

/* One queue's own file. */
struct queue_file;

int queue_file_open(const char *procfs, int device, int channel, struct queue_file **out);
const char *queue_file_path(const struct queue_file *file);
int queue_file_read(struct queue_file *file, struct queue_state *out);
void queue_file_free(struct queue_file *file); /* accepts NULL */
