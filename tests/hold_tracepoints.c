/*
 * Keeps the scheduler's tracepoints registered, and disabled, until its stdin ends. The kernel
 * waits for a grace period when the last user of each leaves, which would cost every recording 0.15
 * s.
 */
#include <err.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "analysis/support/base.h"
#include "user/probes/tracefs.h"

int main(void)
{
	static const char *const names[] = { "sched/sched_switch", "sched/sched_waking",
					     "task/task_newtask" };
	int events = tracefs_open();

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		struct perf_event_attr event = { .type = PERF_TYPE_TRACEPOINT,
						 .size = sizeof(event),
						 .config = tracefs_event_id(events, names[i]),
						 .disabled = 1 };

		if (syscall(SYS_perf_event_open, &event, 0, -1, -1, 0) < 0)
			err(1, "%s", names[i]);
	}
	while (getchar() != EOF)
		;
	return 0;
}
