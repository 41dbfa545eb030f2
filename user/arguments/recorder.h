/* Groups of options that fill a struct recorder_options, which is the input of each. */
#pragma once

#include <argp.h>

#include "user/record/recorder.h"

/* -p, -a, --cgroup and --ranks. */
extern const struct argp target_argp;
/* --ascend-root and --driver-procfs. */
extern const struct argp driver_argp;
/* What is probed, and at what cost. */
extern const struct argp probe_argp;

/* With no -p and no --cgroup, `top` and `watch` take every job. Ends the program on wrong usage. */
void targets_default_to_all(struct targets *targets);
