/* Follows the edits of a profiler_config.json that nobody but root and its user can change. */
#pragma once

#include "user/watch/profiler_config.h"

/* What tells one version of the file from the next; all 0 while it is missing. */
struct file_stamp {
	uint64_t device, inode, bytes, modified_ns;
};

struct config_file {
	const char *folder;
	char *path;
	int lock;
	struct file_stamp stamp;
	struct sentence complaint; /* about this version; held back while it may be half-written */
	uint64_t changed_ns;
	uint64_t taken_hash, taken_ns; /* of the last edit */
};

/* Makes the folder and the default file if need be. Tells its failures. Close it in any case. */
int config_file_open(struct config_file *file, const char *folder);
void config_file_close(struct config_file *file);
/* True if it has been edited into something usable. The caller then frees `config`. */
bool config_file_poll(struct config_file *file, uint64_t now_ns, struct profiler_config *config);
