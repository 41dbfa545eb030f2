/* The user's own keys and values, which a capture stores as properties that hold JSON. */
#pragma once

#include "analysis/support/json_out.h"
#include "analysis/trace/trace.h"

#define PROPERTY_METADATA_PREFIX "metadata."
/* What profiler_metadata.json holds besides the user's keys. */
#define METADATA_VARIABLES "ENV_VARIABLES"
#define METADATA_OWN "msprof_bpf"

/*
 * Both give one line of JSON whose strings are printable, for the caller to free. They return 0 or
 * -ENOMEM, and the second -EINVAL unless it gets JSON. Numbers keep every digit.
 */
int metadata_from_text(const char *text, char **out);
int metadata_from_json(const char *json, char **out);

/* NULL unless the capture's property is metadata. */
const char *metadata_key(const struct trace *trace, const struct property *property);
/* A stored string without its quotes, or any other value as JSON. The caller frees it. */
char *metadata_plain(const char *stored);

/* Adds the capture's keys to an open object. */
int metadata_write(const struct trace *trace, struct json_out *json);
/* Adds all variables that were kept of the job's environment to an open object. */
void metadata_write_environment(const struct job *job, struct json_out *json);
