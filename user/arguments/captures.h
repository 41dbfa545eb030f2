/* Groups of options for the commands that read captures. */
#pragma once

#include <argp.h>

/* --steps and --step-op. Its input is a zeroed struct findings_options. */
extern const struct argp steps_argp;
/* Those two, --jobs and the paths. Its input is a zeroed struct capture_arguments. */
extern const struct argp capture_argp;
