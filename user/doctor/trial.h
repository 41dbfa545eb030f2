/* Records the host's jobs for a moment, and checks what we assume of the driver against them. */
#pragma once

#include "analysis/support/json_out.h"
#include "user/doctor/checks.h"

/* Adds checks, and writes the key "jobs": counts and numbers only, no text from a job. */
void trial_run(const struct recorder_options *options, check_list *checks, struct json_out *json);
