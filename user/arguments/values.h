/* Option values. A wrong one gets one message and ends the program with EXIT_USAGE. */
#pragma once

#include <argp.h>

#include "analysis/support/base.h"

/* Parses a command's arguments. `argv[0]` is the command's name. */
void parse_arguments(const struct argp *argp, unsigned flags, int argc, char **argv, void *input);

/* `option` is for the message, as in "--active". */
int64_t option_integer(const char *option, const char *text, int64_t least, int64_t most);
/* 0.3 from "30" or "30%". */
double option_percent(const char *option, const char *text, double least);
/* "3" or "3x". */
double option_factor(const char *option, const char *text);
/* Nanoseconds from "1.5s", "200ms", "50us", "2m" or "1h"; a bare number counts `bare_unit_ns`. */
uint64_t option_duration(const char *option, const char *text, uint64_t bare_unit_ns);
/* Nanoseconds from a duration that must lie between these many seconds. */
uint64_t option_seconds(const char *option, const char *text, double least, double most);
/* Bytes from "64MB", "1G" or "512K", all binary; a bare number is in MB. */
uint64_t option_size(const char *option, const char *text);
/* Any text but an empty one, which is what an unset shell variable gives. */
const char *option_text(const char *option, const char *text);
/* The vendor's "on" and "off"; no text at all is "on". */
bool option_switch(const char *option, const char *text, struct argp_state *state);
/* An optional value also counts without its "=" if it is one of `words`, which end with NULL. */
const char *option_optional(const char *text, struct argp_state *state, const char *const *words);
/* Like strsep(), for items between commas or white space, such as pgrep prints. */
char *option_next_item(char **list);
/* "3-5", "3" or "3-". */
void option_range(const char *option, const char *text, int64_t *first, int64_t *last);
