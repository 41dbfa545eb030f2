/* Reads a recorded launch stream, and keeps only what a replay may take as given. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define MAX_THREADS 8

enum row_kind {
	ROW_STEP,
	ROW_LAUNCH,
	ROW_GRAPH,
	ROW_UPLOAD,
	ROW_DOWNLOAD, /* a copy whose call waited for it */
	ROW_SYNC,
};

struct row {
	enum row_kind kind;
	uint32_t thread, stream;
	char *kernel, *name;
	/* Host work since the row before, without any wait for the device. */
	uint64_t host_ns;
	uint64_t device_ns;
};

struct launches {
	struct row *rows;
	size_t count;
	uint32_t threads, streams;
};

/* Reads CSV, gzipped or not. Exits with a message if it is malformed. */
struct launches launches_read(const char *path);
