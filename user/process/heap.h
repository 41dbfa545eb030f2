/* Reads a process's private anonymous memory piece by piece, and only the pages that it has. */
#pragma once

#include "user/process/maps.h"
#include "user/process/proxy.h"

struct heap_piece {
	uint64_t address, size;
	char bytes[PROXY_OUTPUT_SIZE - 2 * sizeof(uint64_t)];
};

struct heap_reader {
	struct maps maps; /* small ones first, as that is where small objects are */
	size_t mapping;
	uint64_t next;
};

int heap_reader_open(struct heap_reader *reader, pid_t pid);
/* Returns 1 with a piece, which may be empty; 0 at the end; or -errno. */
int heap_reader_next(struct heap_reader *reader, struct heap_piece *out);
void heap_reader_close(struct heap_reader *reader);
