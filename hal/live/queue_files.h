/* Reads queue state from the driver's procfs. Each queue read costs several device reads. */
#pragma once

#include "hal/abi/queue_text.h"

/* Calls `found` for each process (or only `pid`, if not 0) and device. Returns 0 or -errno. */
int queue_owners_list(const char *procfs, int pid,
		      int (*found)(void *context, int pid, int device, const char *summary_path),
		      void *context);
/* Reads every queue of one process and device. Returns 0, -errno or what `found` returned. */
int queue_summary_read(const char *summary_path,
		       int (*found)(void *context, const struct queue_state *), void *context);

/* One queue's own file. */
struct queue_file;

int queue_file_open(const char *procfs, int device, int channel, struct queue_file **out);
int queue_file_read(struct queue_file *file, struct queue_state *out);
void queue_file_free(struct queue_file *file); /* accepts NULL */
