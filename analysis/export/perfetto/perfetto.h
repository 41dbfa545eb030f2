/* Perfetto's own format, with all jobs on one clock. See docs/exports.md. */
#pragma once

#include "analysis/verdict/session.h"

/* Returns 0 or -errno. The caller checks `out` for write errors. */
int export_perfetto(struct session *session, FILE *out);
