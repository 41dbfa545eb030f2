/* The text of one update of `top`. */
#pragma once

#include <stdio.h>

#include "user/monitor/monitor.h"

/* A title, the jobs and the devices. A line after an empty one is a heading. 0 or -ENOMEM. */
int table_print(const struct monitor *monitor, FILE *out);
