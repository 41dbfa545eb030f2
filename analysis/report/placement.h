/* The part of a report that tells on which CPUs a job's launch path ran. */
#pragma once

#include "analysis/support/json_out.h"
#include "analysis/verdict/findings.h"

/* Prints nothing if the job's threads were not observed. */
void placement_print(const struct findings *findings, FILE *out);
/* Adds the key "placement" to the open object. */
void placement_write_json(const struct findings *findings, struct json_out *json);
