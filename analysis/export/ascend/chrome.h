/*
 * Writes Chrome trace events in the vendor's dialect: a bare array, with times as strings. Unlike
 * json_out, it is built for gigabytes, and it keeps braces out of strings, because MindStudio
 * Insight cuts large files by counting them.
 */
#pragma once

#include <stdio.h>

#include "analysis/support/base.h"

#define CHROME_BUFFER_SIZE (256U << 10)

struct chrome {
	FILE *file;
	uint64_t epoch_offset_ns;
	bool pretty;
	bool has_events, has_sibling, in_args;
	int err; /* sticks */
	size_t used;
	char buffer[CHROME_BUFFER_SIZE];
};

struct lane {
	uint64_t pid, tid;
};

/* The event's name is `prefix` and `name` joined. Texts must be printable UTF-8. */
void chrome_begin(struct chrome *out, char phase, const char *prefix, const char *name,
		  struct lane lane);
void chrome_time(struct chrome *out, uint64_t time_ns);
void chrome_duration(struct chrome *out, uint64_t start_ns, uint64_t end_ns);
/* Keys must be short, and need no escapes. */
void chrome_text(struct chrome *out, const char *key, const char *text);
void chrome_integer(struct chrome *out, const char *key, int64_t value);
void chrome_microseconds(struct chrome *out, const char *key, uint64_t ns);
void chrome_number(struct chrome *out, const char *key, double value);
void chrome_true(struct chrome *out, const char *key);
/* The values from here on are the event's arguments. */
void chrome_args(struct chrome *out);
void chrome_end(struct chrome *out);
/* Ends the array. Returns 0 or -errno. */
int chrome_finish(struct chrome *out);
