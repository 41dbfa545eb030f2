/* The one rule for working, idle and stuck, which reports, ranks, `top` and `watch` share. */
#pragma once

#include "analysis/verdict/findings.h"

/* A shorter silence is neither idleness nor a hang, unless it has reached a timeout. */
#define SHORTEST_HANG_NS (2 * NS_PER_S)

enum device_work {
	WORK_UNKNOWN,
	WORK_NONE,
	WORK_PENDING,
};

/* How a job stood when it was last observed. */
struct progress_facts {
	enum device_work work;
	uint64_t still_ns; /* observed since its last progress, or in all if there was none */
	bool has_progressed;
	uint64_t longest_task_ns, longest_step_ns; /* of those that ended; 0 if none did */
	bool has_peers;
};

/* `timeout_ns` is a silence that the user has declared too long, or 0. */
enum progress_state progress_judge(const struct progress_facts *facts, uint64_t timeout_ns);
bool job_has_peers(const struct job *job);

/* The rest needs the last window at hand. This sets `state`, `still_ns` and `is_silent`. */
void findings_judge_progress(struct findings *findings);
bool may_be_sinking(const struct findings *findings);
int findings_list_waits(struct findings *findings);
