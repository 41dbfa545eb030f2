/* The command line of `watch`. */
#pragma once

#include "user/watch/watcher.h"

/* Ends the program on wrong usage. The caller frees `options->recorder`. */
void watch_arguments_parse(int argc, char **argv, struct watch_options *options);
