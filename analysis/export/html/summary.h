/* What the page shows of a job outside its timelines. */
#pragma once

#include "analysis/support/json_out.h"
#include "analysis/verdict/findings.h"

/* Adds keys to an open object. */
void summary_write(const struct findings *findings, struct json_out *json);
