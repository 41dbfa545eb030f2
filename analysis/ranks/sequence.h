/* Tells whether two jobs run the same operators, though their kernels' addresses differ. */
#pragma once

#include "analysis/verdict/findings.h"

struct sequence;

/* NULL: out of memory. */
struct sequence *sequence_new(const struct findings *findings);
/* `window` is the one at hand. */
int sequence_add(struct sequence *sequence, struct interval window);
void sequence_free(struct sequence *sequence); /* accepts NULL */

bool sequences_match(const struct sequence *a, const struct sequence *b);
