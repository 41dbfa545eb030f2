/*
 * The recorder's output: it passes events on, and adds texts, properties and notes of its own at
 * the time of the last one. The first error sticks, so callers need not check each call.
 */
#pragma once

#include "analysis/capture/sink.h"
#include "analysis/support/map.h"

struct journal {
	struct event_sink sink;
	uint64_t now_ns;
	int err;
	struct map text_ids; /* by hash */
	struct map notes;
	uint32_t texts;
};

void journal_free(struct journal *journal);
/* An event with no time gets the current one. */
void journal_add(struct journal *journal, struct event *event, const void *data);
/* Keeps an error from elsewhere, unless there is one already. */
void journal_check(struct journal *journal, int err);

/* The id of a text, which is stored once; 0 for an empty one. */
uint32_t journal_text(struct journal *journal, const char *text);
/* Of a job, or of the capture if `pid` is 0. */
void journal_property(struct journal *journal, uint32_t pid, const char *name, const char *format,
		      ...) PRINTF_LIKE(4, 5);
/* From `since_ns` on, these sources observe a job, or for this reason do not. */
void journal_coverage(struct journal *journal, uint32_t pid, unsigned sources,
		      enum coverage_reason reason, uint64_t since_ns);
/* Says once, in a sentence for the report, what is missing and what that costs. */
void journal_note(struct journal *journal, uint32_t pid, const char *format, ...) PRINTF_LIKE(3, 4);
/* The same, and tells the user at once. */
void journal_warning(struct journal *journal, uint32_t pid, const char *format, ...)
	PRINTF_LIKE(3, 4);
