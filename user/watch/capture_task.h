/* Runs a capture in a child process, so that its work or its failure never holds `watch` up. */
#pragma once

#include "user/watch/capture_order.h"

/* Since `watch` started. */
struct capture_counts {
	uint64_t saved[TRIGGERS];
	uint64_t false_alarms, failures;
};

/* A zeroed one is not running. */
struct capture_task {
	pid_t child;
	enum trigger trigger;
	struct capture_outcome *outcome; /* shared with the child */
};

/* The child has its own copy of the order and its history. Tells a failure, and counts it. */
void capture_task_start(struct capture_task *task, const struct capture_order *order,
			struct capture_counts *counts);
/* True once, when it has ended. */
bool capture_task_reap(struct capture_task *task, struct capture_counts *counts,
		       struct capture_outcome *outcome);
/* Has it save what it has, and waits for that. */
void capture_task_stop(struct capture_task *task);
