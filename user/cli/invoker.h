/* The user behind sudo, who should own what we make and run what we start. */
#pragma once

#include <stdbool.h>

/*
 * Creates a file that only that user can read, following no link at its end. Returns its
 * descriptor or -errno; -EEXIST unless `replace` is set.
 */
int invoker_create_file(const char *path, bool replace);
/* Likewise for a folder. Returns 0 also if it exists, which leaves it as it is. */
int invoker_create_folder(const char *path);
/* Gives an open file or folder to that user. */
int invoker_own(int fd);
/* In a child process: becomes that user for good. */
int invoker_become(void);
