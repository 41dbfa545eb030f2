/* Which earlier sends a kept step needs: to tell a wait for a collective, each queue's head. */
#pragma once

#include "analysis/trace/trace.h"

/* A kept step has at least this much on either side. */
#define MARGIN_NS (1500 * NS_PER_US)
/* A host that never syncs sends its tasks a whole ring before they run. */
#define MAX_LEAD_IN_NS (8 * NS_PER_S)

bool uses_collectives(const struct job *job);
/* When the oldest task was sent that is still pending at `start_ns`. */
uint64_t lead_in_of(const struct job *job, uint64_t start_ns);
/* Whether a task that was not seen, and that the analysis will not infer, is pending then. */
bool lead_in_hides_a_wait(const struct job *job, uint64_t start_ns);
