/* The processes and threads of trace_view.json. Each is named when it is first used. */
#pragma once

#include "analysis/export/ascend/chrome.h"
#include "analysis/trace/trace.h"

/* In the order shown. */
enum process_lane {
	PROCESS_PYTHON,
	PROCESS_MSTX,
	PROCESS_STARVATION,
	PROCESS_STATES,
	PROCESS_GC,
	PROCESS_GIL,
	PROCESS_RIVALS,
	PROCESS_CANN,
	PROCESS_DRIVER,
	PROCESS_QUEUES,
	PROCESS_HARDWARE,
	PROCESS_OVERLAP,
	PROCESS_FREQUENCY,
	PROCESS_HBM,
	PROCESS_MEMORY,
	PROCESS_COUNTERS,
	PROCESSES,
};

struct lanes {
	struct chrome *out;
	const struct job *job;
	struct map named;
	struct map nests; /* by lane of ranges: an interval_list of its outermost ones */
	uint32_t named_processes;
	uint64_t recent_key;
};

/* For counters, which belong to no thread. */
struct lane lane_of_process(struct lanes *lanes, enum process_lane process);
struct lane lane_of_thread(struct lanes *lanes, enum process_lane process,
			   const struct thread *thread);
/* Ranges that overlap without nesting need lanes of their own. They must come by their ends. */
struct lane lane_of_range(struct lanes *lanes, const struct thread *thread, struct interval range);
struct lane lane_called(struct lanes *lanes, enum process_lane process, uint32_t number,
			const char *name);
/* "CPU 3" */
struct lane lane_numbered(struct lanes *lanes, enum process_lane process, const char *noun,
			  uint32_t number);
void lanes_free(struct lanes *lanes);
