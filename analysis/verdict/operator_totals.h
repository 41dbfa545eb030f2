/* A job's tasks by operator, as the host sent them. */
#pragma once

#include "analysis/verdict/findings.h"

/* Merges `by_op`, which is as job.ops, by name. The device's profile must be finished. */
int findings_list_operators(struct findings *findings, struct operator_total *by_op);
