/* Opens the captures that a command was given, and says what is wrong with one. */
#pragma once

#include "analysis/verdict/session.h"

/* Fills and concludes a zeroed session, which the caller frees also on failure. */
int captures_load(char *const *paths, size_t count, const struct findings_options *options,
		  struct session *session);
