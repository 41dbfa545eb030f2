/* One page that needs no network, to send to a colleague. See docs/exports.md. */
#pragma once

#include "analysis/verdict/session.h"

/* Returns 0 or -errno. The caller checks `out` for write errors. */
int export_html(struct session *session, FILE *out);
