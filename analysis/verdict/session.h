/* One or more captures, from any hosts, analysed as one distributed job. */
#pragma once

#include "analysis/capture/file.h"
#include "analysis/verdict/analyser.h"

struct capture {
	char *path;
	struct trace *trace;
	struct capture_condition condition;
	struct windows *windows; /* NULL if the trace holds it all */
	findings_list jobs;
};

struct session {
	VEC(struct capture *) captures;
	VEC(struct findings *) jobs; /* those of all captures, by rank and then device */
	struct ranks *ranks; /* NULL until it is concluded */
	note_list notes;
	uint64_t lost_events;
	bool complete;
};

/* Reads and analyses one file; safe in parallel. Errors: capture_read()'s, and -ERANGE as
 * findings_make(). */
int capture_load(const char *path, const struct findings_options *options, struct capture **out);
/* The second half of that, for a capture whose trace was filled by other means. */
int capture_analyse(struct capture *capture, const struct findings_options *options);
void capture_free(struct capture *capture); /* accepts NULL */

/* Takes over the capture, also on failure. Start from a zeroed session. */
int session_add(struct session *session, struct capture *capture);
/* After the last capture: orders the jobs and draws the conclusions that need all of them. */
int session_conclude(struct session *session);
void session_free(struct session *session);
