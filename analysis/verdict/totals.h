/* Adds up a job's time by step, cause, culprit, operator and gap, one window after another. */
#pragma once

#include "analysis/verdict/findings.h"

struct tally;

/* Clears the findings' totals. NULL: out of memory. */
struct tally *tally_new(struct findings *findings);
/* `window` is the one at hand. */
int tally_add(struct tally *tally, struct interval window);
int tally_finish(struct tally *tally);
void tally_free(struct tally *tally); /* accepts NULL */

void findings_clear_totals(struct findings *findings);
