/* Keeps a live picture of jobs in bounded memory, for `top` and `watch`. */
#pragma once

#include "user/monitor/feed.h"
#include "user/monitor/live_job.h"

struct monitor_options {
	struct recorder_options recorder; /* with `skips_probes`, only queues and counters */
	uint64_t history_ns; /* of events, to be saved on demand; 0: none */
	uint64_t hang_ns;
	uint64_t assess_ns; /* how often each job's figures are renewed, if there is time */
};

struct monitor {
	const struct monitor_options *options;
	struct feed *feed;
	VEC(struct live_job) jobs;
	size_t adopted; /* of the feed's jobs */
	bool holds_devices; /* with `counters.starts_released`, only while there is a job */
	uint64_t now_ns, rest_until_ns, tidied_ns;
	uint64_t lost_before; /* events that earlier feeds lost */
};

/* `options` must outlive the monitor, which the caller frees also on failure. */
int monitor_start(struct monitor *monitor, const struct monitor_options *options);
void monitor_free(struct monitor *monitor);
/* Waits briefly and brings the picture up to date. Pointers to jobs do not outlast it. */
int monitor_tick(struct monitor *monitor);
/* Ends the feed, which adds to its history what each thread still waits for. */
int monitor_conclude_feed(struct monitor *monitor);
/* Starts a new one after that. */
int monitor_restart_feed(struct monitor *monitor);

struct live_job *monitor_job(const struct monitor *monitor, pid_t pid);
/* False once the processes given to -p have ended. */
bool monitor_has_targets(const struct monitor *monitor);
uint64_t monitor_lost_events(const struct monitor *monitor);
