/*
 * A private file that gets its name only when it is fit to be seen, in one step that also removes
 * what had the name. The functions return 0 or -errno.
 */
#pragma once

#include <stdbool.h>

struct staged_file {
	int folder; /* the caller's */
	int fd;
	/* Where the file system allows, it has no name at all, so that a kill leaves nothing. */
	bool is_named;
	char hidden_name[48];
};

/* Whether `name` is free or, with `replaces`, a file or a link: else -EEXIST, -EISDIR or -EPERM. */
int staged_file_check(int folder, const char *name, bool replaces);
/* On success, the caller calls staged_file_close(). */
int staged_file_create(int folder, struct staged_file *out);
int staged_file_publish(struct staged_file *file, const char *name, bool replaces);
/* Also removes one that was not published. */
void staged_file_close(struct staged_file *file);
