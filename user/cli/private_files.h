/*
 * Makes files and folders that are private to the user behind sudo.
 *
 * No link is followed at the end of a path, and before its end only one of root's or of that
 * user's; any other gives -ELOOP. The functions return a descriptor or -errno.
 */
#pragma once

#include <stdbool.h>

/* -EEXIST if there is one already. */
int private_create_file(const char *path);
/* Makes the folders that are missing, and leaves the others as they are. For the *at calls. */
int private_open_folder(const char *path);
/* The folder that a file is to be made in. `*name` is then the file's name there. */
int private_open_parent(const char *path, const char **name);
/* -EEXIST if anything has that name. */
int private_create_file_at(int folder, const char *name);
int private_create_folder_at(int folder, const char *name);

/* Like strerror(), for an error of these functions. */
const char *private_error_text(int err);
