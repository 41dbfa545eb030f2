/* Loads the next window and gathers its evidence, while the one at hand is being added up. */
#pragma once

#include "analysis/verdict/findings.h"

/* Of one job: what its next window's evidence is gathered in. */
struct understudy {
	struct findings *findings, *next;
	uint64_t step_start_ns;
};

/* A zeroed one is empty. */
struct lookahead {
	struct trace *twin;
	VEC(struct understudy) jobs;
	struct interval window;
};

/* All must be of one capture in windows. */
int lookahead_add(struct lookahead *lookahead, struct findings *findings);
void lookahead_aim(struct lookahead *lookahead, struct interval window);
/* Any thread may run this, while another walks only the window at hand. */
int lookahead_gather(struct lookahead *lookahead);
/* Makes that the window at hand. */
void lookahead_take(struct lookahead *lookahead);
void lookahead_free(struct lookahead *lookahead);
