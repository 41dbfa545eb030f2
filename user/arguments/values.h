/* Option values. A wrong one gets one message and ends the program with EXIT_USAGE. */
#pragma once

#include <argp.h>

#include "analysis/support/base.h"

/* Parses a command's arguments. `argv[0]` is the command's name. */
void parse_arguments(const struct argp *argp, unsigned flags, int argc, char **argv, void *input);

/* `option` is for the message, as in "--active". */
int64_t option_integer(const char *option, const char *text, int64_t least, int64_t most);
double option_number(const char *option, const char *text, double least, double most);
/* Nanoseconds from "1.5s", "200ms", "50us", "2m" or "1h"; a bare number counts `bare_unit_ns`. */
uint64_t option_duration(const char *option, const char *text, uint64_t bare_unit_ns);
/* Nanoseconds from a duration that must lie between these many seconds. */
uint64_t option_seconds(const char *option, const char *text, double least, double most);
/* Bytes from "64MB", "1G" or "512K", all binary; a bare number is in MB. */
uint64_t option_size(const char *option, const char *text);
/* Any text but an empty one, which is what an unset shell variable gives. */
const char *option_path(const char *option, const char *text);
/* The vendor's "on" and "off"; no text at all is "on". */
bool option_switch(const char *option, const char *text);
/* "3-5", "3" or "3-". */
void option_range(const char *option, const char *text, int64_t *first, int64_t *last);
