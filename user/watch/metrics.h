/* Prometheus text for node_exporter's textfile collector. docs/watch.md lists the metrics. */
#pragma once

#include "user/watch/watcher.h"

struct metrics_file {
	const char *path; /* NULL in a zeroed one, which may be closed */
	char *folder;
	const char *name;
	int lock;
	uint64_t written_ns;
	bool is_failing;
};

/* Tells its failures. Close it in any case. */
int metrics_file_open(struct metrics_file *file, const char *path);
void metrics_file_close(struct metrics_file *file);
/* With `is_up` false it says that `watch` has stopped. Tells the first of a run of failures. */
int metrics_file_write(struct metrics_file *file, const struct watcher *watcher, bool is_up);
