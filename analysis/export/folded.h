/* Stacks weighted by nanoseconds, in the text form that flame-graph viewers read. */
#pragma once

#include "analysis/verdict/session.h"

enum folded_weight {
	WEIGHT_STARVED,
	WEIGHT_TOTAL, /* all of each thread's time, its waits too */
	WEIGHT_CPU,
};

int export_folded(struct session *session, enum folded_weight weight, FILE *out);
