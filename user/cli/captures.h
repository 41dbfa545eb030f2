/* Opens the captures that a command was given, and says what is wrong with one. */
#pragma once

#include "analysis/verdict/session.h"

struct capture_arguments {
	char *const *paths; /* a folder stands for all captures below it */
	size_t path_count;
	struct findings_options findings;
	unsigned workers; /* as for parallel_for() */
};

/* Both fill and conclude a zeroed session, which the caller frees also on failure. */
int captures_open(const struct capture_arguments *arguments, struct session *session);
int captures_load(char *const *paths, size_t count, const struct findings_options *options,
		  struct session *session);
/* Takes an error of capture_load(). */
int capture_tell_failure(const char *path, int err);
