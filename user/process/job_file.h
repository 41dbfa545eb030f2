/* A file of a job's, which is open only in the proxy. Any call may fail with -ETIMEDOUT. */
#pragma once

#include <stdio.h>

#include "user/process/proxy.h"

struct job_file;

/* `device` is 0 where it is not known. Returns 0, -ENOEXEC if it is no regular file, or -errno. */
int job_file_open(const char *path, uint64_t device, struct job_file **out);
void job_file_free(struct job_file *file); /* accepts NULL */

/* The same for every path to one file. */
uint64_t job_file_identity(const struct job_file *file);
uint64_t job_file_size(const struct job_file *file);
/* Whether some call got no answer, so that what was learnt from it may be incomplete. */
bool job_file_has_stalled(const struct job_file *file);

/* Returns the bytes read, which are fewer only at the file's end, or -errno. */
ssize_t job_file_read(struct job_file *file, void *out, size_t size, uint64_t offset);
/* Brings these bytes into the page cache, and holds them there until the file is freed. */
int job_file_pin(struct job_file *file, uint64_t offset, size_t size);
/* Runs a call on the file. Its input must start with an int, which gets the descriptor there. */
ssize_t job_file_call(struct job_file *file, struct proxy_call *call, int *input);

/* A file under /proc/THREAD whose reading takes a lock of process `pid`. NULL sets errno. */
FILE *job_file_open_proc(pid_t pid, pid_t thread, const char *name);

/* For a file or pattern whose mount is not known. It points to `path`. */
struct resource folder_resource(const char *path);
