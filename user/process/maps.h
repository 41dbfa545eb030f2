/* The file mappings of a process. */
#pragma once

#include <sys/types.h>

#include "analysis/support/vec.h"

struct mapping {
	uint64_t start, end, file_offset;
	uint64_t device, inode;
	char *path; /* as the process names it, less " (deleted)"; never open this */
};

struct maps {
	pid_t pid;
	pid_t thread; /* through which they were read */
	VEC(struct mapping) mappings; /* by address */
};

enum maps_kind {
	MAPS_CODE,
	MAPS_FILES, /* all of them */
	MAPS_SHARED_MEMORY, /* that it can write to */
	MAPS_HEAP, /* private, and of no file */
};

/* Both return 0, -ESRCH, -ETIMEDOUT or another -errno. The first reads its code. */
int maps_read(pid_t pid, struct maps *out);
int maps_read_kind(pid_t pid, enum maps_kind kind, struct maps *out);
void maps_free(struct maps *maps);

const struct mapping *maps_at(const struct maps *maps, uint64_t address);
/* Matches a file name such as "libruntime.so", also with a version after it, or a whole path. */
bool mapping_is(const struct mapping *mapping, const char *library);
bool maps_have(const struct maps *maps, const char *library);

#define MAPPING_PATH_SIZE 64
/* A path to the very file that is mapped, even in a container or after it was replaced on disk. */
void mapping_path(const struct maps *maps, const struct mapping *mapping,
		  char out[MAPPING_PATH_SIZE]);
