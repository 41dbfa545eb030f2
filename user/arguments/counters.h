#pragma once

#include <argp.h>

/* The options for device counters. Its input is a struct recorder_options. */
extern const struct argp counter_argp;
