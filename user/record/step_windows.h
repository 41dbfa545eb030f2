/* The stretches of a job's events that its kept steps need. A zeroed one is empty. */
#pragma once

#include "analysis/trace/trace.h"

struct step_window {
	uint64_t start_ns, end_ns;
	uint64_t lead_in_ns; /* the tasks that were pending at its start were sent from then on */
};

struct step_windows {
	VEC(struct step_window) list;
	uint64_t open_ns; /* the end of the last step, until a sweep has followed it; then 0 */
};

int step_windows_add(struct step_windows *windows, const struct job *job, struct interval step);
/* Extends the last one to the sweep that follows its step, once that has come. */
void step_windows_update(struct step_windows *windows, const struct job *job, uint64_t now_ns);
bool step_windows_need(const struct step_windows *windows, const struct event *event);
/* For how long before a step of this job its window may need events. */
uint64_t step_windows_reach_ns(const struct job *job);
void step_windows_drop_old(struct step_windows *windows, uint64_t released_ns);
