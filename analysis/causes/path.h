/* Follows wake-ups from the thread that ended a gap to the one that was late. */
#pragma once

#include "analysis/causes/threads.h"

struct path_step {
	struct slice slice;
	uint32_t thread; /* whose slice it is */
};

typedef VEC(struct path_step) path_list;

/* Appends steps that cover `gap` exactly, in order. */
int path_explain(struct job_threads *threads, uint32_t thread, struct interval gap,
		 path_list *path);
