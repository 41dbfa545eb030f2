/*
 * The user behind sudo, who should own what we make and run what we start.
 *
 * What is made is private to that user. No link is followed at the end of a path, and before its
 * end only one of root's or of that user's; any other gives -ELOOP. The functions that open or
 * create return a descriptor or -errno.
 */
#pragma once

#include <stdbool.h>

/* -EEXIST unless `replace` is set. */
int invoker_create_file(const char *path, bool replace);
/* Makes the folders that are missing, and leaves the others as they are. For the *at calls. */
int invoker_open_folder(const char *path);
/* The same, but returns 0. */
int invoker_create_folder(const char *path);
/* The folder that a file is to be made in. `*name` is then the file's name there. */
int invoker_open_parent(const char *path, const char **name);
/* -EEXIST if anything has that name. */
int invoker_create_file_at(int folder, const char *name);
int invoker_create_folder_at(int folder, const char *name);

/* Gives an open file or folder to that user. */
int invoker_own(int fd);
/* In a child process: becomes that user for good. */
int invoker_become(void);
