/* The counters' parts of the report, as text and as JSON. */
#pragma once

#include "analysis/support/json_out.h"
#include "analysis/verdict/session.h"

/* The devices of every capture, in the session's order. */
typedef VEC(struct counters) session_counters;

/* Also adds to the session's notes those that no job has brought. Free `out` in any case. */
int session_counters_read(struct session *session, session_counters *out);
void session_counters_free(session_counters *counters);

void counters_write_devices(const struct session *session, const session_counters *counters,
			    struct json_out *json);
/* These add keys to an open object. */
void counters_write_job(const struct findings *findings, struct json_out *json);
void counters_write_step(const struct findings *findings, const struct step *step,
			 struct json_out *json);

/* Those that a job used, or all where there is no job. */
void counters_print_devices(const struct session *session, const session_counters *counters,
			    bool is_verbose, FILE *out);
void counters_print_detail(const struct findings *findings, FILE *out);
