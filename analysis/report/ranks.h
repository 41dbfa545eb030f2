/* The parts of a report that compare ranks. */
#pragma once

#include "analysis/report/report.h"
#include "analysis/support/json_out.h"

/* Opens the text report. */
void ranks_print(const struct session *session, const struct report_options *options, FILE *out);
/* Adds keys to the top object. */
void ranks_write_json(const struct session *session, struct json_out *json);

struct rank;

/* Opens an object that says which rank it is. */
void rank_open_json(struct json_out *json, const char *key, const struct rank *rank);
