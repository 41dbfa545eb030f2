/* Tells a server that had no work from a job that was kept waiting. See docs/method.md. */
#pragma once

#include "analysis/causes/chain.h"
#include "analysis/verdict/findings.h"

struct pause {
	uint64_t start_ns, end_ns;
	bool is_certain; /* else starvation fits what was seen as well */
};

/* Start from zero. */
struct pauses {
	VEC(struct pause) list;
	struct chain chain;
};

/* Replaces the list with the pauses in a gap between submissions, which `path` explains. */
int pauses_find(struct pauses *pauses, struct findings *findings, const path_list *path,
		struct interval gap);
void pauses_free(struct pauses *pauses);
