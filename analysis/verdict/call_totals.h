/* Adds up the calls that the verdict and the report speak of: feeds, replays and --probe's. */
#pragma once

#include "analysis/verdict/findings.h"

/* `window` is the one at hand. */
void findings_add_calls(struct findings *findings, struct interval window);
