/*
 * When a job's cgroup was frozen. No tracepoint tells that on every kernel, and a frozen thread
 * looks asleep or in a page fault, so the cgroup is polled. A zeroed one has seen no freeze.
 */
#pragma once

#include "analysis/support/intervals.h"
#include "bpf/events.h"
#include "user/process/cgroups.h"

/* They need outlast only the delay of the events. */
#define KEPT_FREEZES 4

struct freezes {
	struct freezer freezer;
	uint64_t polled_ns;
	struct freeze {
		struct interval seen; /* from the first poll that showed it to the last */
		struct interval at_most; /* from the poll before to the one after */
	} recent[KEPT_FREEZES];
	size_t count; /* ever */
};

/* Call it now and then, as a job may be moved. */
void freezes_locate(struct freezes *freezes, pid_t pid);
void freezes_poll(struct freezes *freezes);
/* Whether a freeze took most of the time for which an EVENT_OFF_CPU was blocked. */
bool freezes_explain(const struct freezes *freezes, const struct event *off_cpu);
void freezes_free(struct freezes *freezes);
