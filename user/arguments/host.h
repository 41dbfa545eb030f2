/* The options for the job's data, groups and marks, and the host's curves. */
#pragma once

#include <argp.h>

/* Its input is a struct recorder_options. */
extern const struct argp host_argp;
