/* Once a job replays a graph, looks through its heap for the kernels that it captured. */
#pragma once

#include "analysis/support/map.h"

/* A zeroed one is new. */
struct graphs {
	struct map handles; /* that were replayed -> whether their model is stored */
	struct map models; /* whose kernels are stored */
	struct graph_search *search; /* while one is under way */
	unsigned searches;
	bool has_news; /* a handle came after the last search began */
};

struct recorder;
struct process;

void graphs_saw_replay(struct recorder *recorder, struct process *process, uint64_t handle);
/* Goes on for a few milliseconds, with one job. */
void graphs_update(struct recorder *recorder);
/* Gives the searches a last moment. */
void graphs_end(struct recorder *recorder);
void graphs_free(struct graphs *graphs);
