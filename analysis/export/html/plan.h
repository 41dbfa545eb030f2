/* Shares out a page's room for timelines, so that its size does not grow with the events. */
#pragma once

#include "analysis/verdict/session.h"

struct plan {
	uint32_t *allowances; /* cells in a lane, for each step; 0: it gets no timeline */
	size_t typical; /* the step that the page opens with */
};

/* For one of the session's jobs. The caller frees `allowances`. */
int plan_make(const struct session *session, const struct findings *findings, struct plan *out);
