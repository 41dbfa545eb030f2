/* What the parts of `watch` share. */
#pragma once

#include "user/monitor/monitor.h"
#include "user/watch/capture_task.h"

struct watch_options {
	double standing_overhead; /* the budget of --steps; `recorder` has that of captures */
	struct recorder_options recorder; /* of a full capture */
	bool keeps_probes; /* --steps */
	const char *output, *config_folder, *metrics_path;
	double starved_share, slow_factor; /* 0: no such trigger */
	bool captures_hangs;
	uint64_t hang_ns, cool_down_ns, capture_ns, history_ns, metrics_ns, duration_ns;
	uint64_t limit_bytes;
};

struct watcher {
	struct watch_options options;
	struct monitor_options monitor_options;
	struct monitor monitor;
	struct capture_task tasks[TRIGGERS];
	uint64_t cooling_until_ns[TRIGGERS];
	struct capture_counts counts;
};

/* An order with the options of the command line and no jobs. Free its `recorder.targets.pids`. */
struct capture_order watcher_new_order(const struct watcher *watcher, enum trigger trigger);
/* Makes the job one of its suspects. Returns 0 or -ENOMEM. */
int order_add_suspect(struct capture_order *order, const struct live_job *live);

/* Starts the captures that the jobs' figures call for, and learns from those that have ended. */
int triggers_poll(struct watcher *watcher);
