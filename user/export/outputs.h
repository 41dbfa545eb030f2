/* The files of an export. Each appears whole or not at all. These functions tell their failures. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>

#include "user/cli/staged_file.h"

struct folder {
	int fd;
	char path[PATH_MAX]; /* for messages: empty, or ending in a slash */
	bool replaces; /* files that are there already */
	bool is_new;
};

/* Makes it if it is missing. On success the caller closes `out->fd`, as for the next two. */
int folder_open(const char *path, bool replaces, struct folder *out);
/* `*name` is then the file's name in that folder. */
int folder_open_parent(const char *path, bool replaces, struct folder *out, const char **name);
/* One that exists already is an error, unless the parent replaces. */
int folder_add(const struct folder *parent, const char *name, struct folder *out);
/* Removes a folder that folder_add() has made, with its files. */
void folder_undo(const struct folder *parent, const char *name, const struct folder *folder);

/* Gets an empty file that can also be read, and returns 0 or -errno. */
typedef int file_writer(const void *context, FILE *file);

int folder_write(const struct folder *folder, const char *name, file_writer *write,
		 const void *context);

/* For files that belong together: none gets its name, or replaces another, until all are whole. */
struct staged_export {
	const struct folder *folder;
	const char *name;
	struct staged_file file;
};

int folder_stage(const struct folder *folder, const char *name, file_writer *write,
		 const void *context, struct staged_export *out);
/* Gives them their names if `err` is 0, and else discards them and returns it. */
int staged_exports_end(struct staged_export *files, size_t count, int err);
