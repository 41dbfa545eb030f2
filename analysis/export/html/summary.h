/* What the page shows of a job outside its timelines. */
#pragma once

#include "analysis/support/json_out.h"
#include "analysis/verdict/findings.h"

/* Adds keys to an open object. */
/* `offset_ns` takes its times to the clock that all jobs share. */
int summary_write(const struct findings *findings, uint64_t offset_ns, struct json_out *json);
