/* Reads JSON as people's editors save it. */
#pragma once

#include <cjson/cJSON.h>

#include "analysis/report/wording.h"

/*
 * Takes UTF-8, or UTF-16 with its byte order mark. Returns 0, -ENOMEM, or -EINVAL with the cause
 * and the remedy in `why` if the bytes are anything but one object.
 */
int json_object_parse(const char *bytes, size_t size, cJSON **out, struct sentence *why);
