/* Where sends went unseen, a sweep speaks only for the time that is nearest to it. */
#pragma once

#include "analysis/starvation/starvation.h"
#include "analysis/starvation/sweeps.h"

struct blind_time {
	const struct job *job;
	evidence_list layer;
	VEC(const struct thread *) launchers;
	struct evidence last;
	double hidden_ns; /* the busy time that reads would hide, if each stopped the sending */
};

int blind_time_begin(struct blind_time *blind, const struct job *job);
/* `cell` ends with `sweep`. */
int blind_time_add(struct blind_time *blind, const struct sweep *previous,
		   const struct sweep *sweep, struct interval cell);
/* Completes the layer. */
void blind_time_end(struct blind_time *blind);
void blind_time_free(struct blind_time *blind);
