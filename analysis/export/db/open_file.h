/*
 * Lets SQLite work on a file that is open already. Left to itself it opens a path, which whoever
 * owns the folder could meanwhile have turned into a link, and we may be root.
 */
#pragma once

#include <sqlite3.h>

struct open_file {
	sqlite3_vfs system;
	char name[48];
	int fd;
	int err; /* of the last read or write that failed */
};

/* Returns SQLite's status. `file` must stay in place until it is disconnected, also on failure. */
int open_file_connect(struct open_file *file, int fd, sqlite3 **out);
void open_file_disconnect(struct open_file *file, sqlite3 *db);
