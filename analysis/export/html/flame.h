/* The stacks of a page's flame graph. */
#pragma once

#include "analysis/support/json_out.h"
#include "analysis/verdict/findings.h"

/* Adds keys to an open object. A stack is [us, cause, [frames], culprit]. */
int flame_write(struct findings *findings, struct json_out *json);
