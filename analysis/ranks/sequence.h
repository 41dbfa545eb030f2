/* Tells whether two jobs run the same operators, though their kernels' addresses differ. */
#pragma once

#include "analysis/verdict/findings.h"

struct sequence {
	uint64_t step; /* the operators of most steps, and how often each runs; 0 if steps vary */
	uint64_t vocabulary; /* which operators occur at all */
};

int sequence_measure(const struct findings *findings, struct sequence *out);

static inline bool sequences_match(struct sequence a, struct sequence b)
{
	return a.step && b.step ? a.step == b.step : a.vocabulary == b.vocabulary;
}
