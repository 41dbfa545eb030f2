/* What to change about a job's operators. Each piece rests on kernels that took notable time. */
#pragma once

#include "analysis/support/sentence.h"
#include "analysis/verdict/findings.h"

#define OPERATOR_RULES 7

struct operator_advice {
	const char *rule;
	double device_ns; /* of the kernels that it is about */
	struct sentence text;
};

/* Returns how many there are. The one with the most time comes first. */
size_t operator_advice_find(const struct findings *findings,
			    struct operator_advice out[OPERATOR_RULES]);
