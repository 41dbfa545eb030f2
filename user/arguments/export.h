/* What `export` and `record --export` share. */
#pragma once

#include <argp.h>

#include "analysis/export/conceal.h"

/* --pretty, --worker-name and --framework. Its input is a struct export_request. */
extern const struct argp export_argp;
/* "ascend,html", as enum export_format or'ed. */
unsigned option_formats(const char *option, char *text);
/* The value of --redact. */
enum concealment option_concealment(const char *text, struct argp_state *state);
