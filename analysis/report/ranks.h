/* The parts of a report that compare ranks. */
#pragma once

#include "analysis/support/json_out.h"
#include "analysis/verdict/session.h"

/* Opens the text report. */
void ranks_print(const struct session *session, FILE *out);
/* Adds keys to the top object. */
void ranks_write_json(const struct session *session, struct json_out *json);
