/* Turns each edit of profiler_config.json into one capture. */
#pragma once

#include "user/watch/config_file.h"
#include "user/watch/watcher.h"

struct request {
	struct profiler_config config;
	uint64_t made_ns;
	bool is_accepted; /* its step lies ahead */
};

/* A job whose numbered steps the running capture waits for. */
struct awaited_job {
	pid_t pid;
	int64_t next_step, last_step;
};

struct requests {
	struct config_file file;
	VEC(struct request) waiting;
	VEC(struct awaited_job) awaited;
	int steps_pipe; /* open while any job is awaited */
};

/* Tells its failures. Close it in any case; a zeroed one may be closed too. */
int requests_open(struct requests *requests, const char *folder);
void requests_close(struct requests *requests);
int requests_poll(struct requests *requests, struct watcher *watcher);
