/* All jobs of a session as one SQLite database. See docs/exports.md. */
#pragma once

#include "analysis/verdict/session.h"

/* `out` must be an empty file that is open for reading too. Returns 0 or -errno. */
int export_db(struct session *session, FILE *out);
