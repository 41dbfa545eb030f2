/* Groups of options that fill a struct recorder_options, which is the input of each. */
#pragma once

#include <argp.h>

/* -p, -a, --cgroup and --ranks. */
extern const struct argp target_arguments;
/* --ascend-root and --driver-procfs. */
extern const struct argp driver_arguments;
/* What is probed, and at what cost. */
extern const struct argp probe_arguments;
