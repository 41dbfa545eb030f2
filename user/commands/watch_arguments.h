/* The command line of `watch`. */
#pragma once

#include "user/watch/watcher.h"

/* Ends the program on wrong usage. The caller frees `options->recorder`. */
void watch_arguments_parse(int argc, char **argv, struct watch_options *options);
/* With no -p and no --cgroup, `top` and `watch` take every job. Ends the program on wrong usage. */
void targets_default_to_all(struct targets *targets);
/* Nanoseconds from a duration that must lie between these many seconds. */
uint64_t option_seconds(const char *option, const char *text, double least, double most);
