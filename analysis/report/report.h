/* The report, for people and for programs. See docs/reports.md. */
#pragma once

#include "analysis/verdict/session.h"

struct report_options {
	const char *op; /* look at this operator alone */
	const char *range; /* or at the slowest of these */
	bool by_module;
	bool is_verbose, colours;
	interval_list ranks; /* to show in full; both ends count */
};

/* Both return 0 or -errno. */
int report_text(struct session *session, const struct report_options *options, FILE *out);
int report_json(struct session *session, const struct report_options *options, FILE *out);
/* The text's part on one job. */
int report_job(struct findings *findings, const struct report_options *options, FILE *out);
/* Whether `ranks` holds its rank, or its device if it has none. */
bool report_selects(const struct report_options *options, const struct findings *findings);
/* Draws one step as lines of text. */
int report_timeline(struct findings *findings, const struct step *step, FILE *out);
