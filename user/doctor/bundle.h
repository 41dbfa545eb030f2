/* One file that tells us how a real Ascend host differs from what we assume. */
#pragma once

#include <stdio.h>

#include "user/doctor/checks.h"

/* Runs a trial recording, which adds to the checks, and writes all as JSON. */
void bundle_write(const struct recorder_options *options, check_list *checks, FILE *out);
