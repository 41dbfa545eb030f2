/* What bursts teach about the time between them, and what the probes cost. */
#pragma once

#include "analysis/verdict/findings.h"

/* Takes each starved slice, in order. */
void findings_learn_refill(struct findings *findings, const struct slice *slice, double starved_ns);
/* The rest is for when the totals are complete. */
void findings_take_out_own_cost(struct findings *findings);
/* Also measures the slowdown. */
int findings_apply_bursts(struct findings *findings);
/* Whether some of the covered time lay between bursts. */
bool findings_are_light(const struct findings *findings);
