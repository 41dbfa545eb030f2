/*
 * Writes JSON as it goes. cJSON would hold a whole document in memory, and its doubles lose the
 * last digits of a nanosecond clock. Inside an object each value needs a key; in an array, NULL.
 */
#pragma once

#include <stdio.h>

#include "analysis/support/base.h"

struct json_out {
	FILE *file;
	unsigned indented_levels; /* deeper values share a line */
	unsigned depth;
	bool has_sibling;
};

void json_open(struct json_out *json, const char *key, char bracket);
void json_close(struct json_out *json, char bracket);
/* The text must be UTF-8; NULL gives null. It is also safe inside an HTML script element. */
void json_text(struct json_out *json, const char *key, const char *text);
void json_integer(struct json_out *json, const char *key, int64_t value);
/* A negative value is unknown, and gives null. */
void json_if_known(struct json_out *json, const char *key, int64_t value);
/* Rounds it. NaN, and what is negative or too large, give null. */
void json_whole(struct json_out *json, const char *key, double value);
/* NaN and infinity give null. */
void json_number(struct json_out *json, const char *key, double value);
void json_bool(struct json_out *json, const char *key, bool value);
/* The text must be JSON already. */
void json_raw(struct json_out *json, const char *key, const char *text);
