/* The names of kernels' types, which executors know by number and cache entries by a hash. */
#pragma once

#include <sys/types.h>

#include "analysis/support/map.h"
#include "analysis/support/vec.h"
#include "user/process/memory.h"

#define KERNEL_NAME_SIZE 256

/* Start from zero, with the pid set. */
struct type_names {
	pid_t pid;
	uint64_t address; /* of libnnopbase's list */
	unsigned readings;
	char *texts; /* each ends with a NUL */
	VEC(const char *) by_number;
	struct map by_id;
};

/* Both return "" where it is not known. The text holds until the next call. */
const char *type_name_by_number(struct type_names *names, uint32_t number);
const char *type_name_by_id(struct type_names *names, uint64_t id);
void type_names_free(struct type_names *names);

/* Copies the names, an empty one for each that is unreadable, and returns their size. */
size_t type_names_read(const struct memory *memory, uint64_t symbol, char *out, size_t room);
/* The vendor's name for an operator's kernel, if one of the usual forms has this id; else "". */
void kernel_name_find(const char *api, const char *type, uint64_t id, char out[KERNEL_NAME_SIZE]);
