/* Turns a job's figures into its verdict, and says what the evidence lacked. */
#pragma once

#include "analysis/verdict/findings.h"

/* Once all time is added up, with the last window at hand. */
int findings_judge(struct findings *findings);
