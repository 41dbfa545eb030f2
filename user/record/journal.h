/*
 * The recorder's output: it passes events on, and adds texts, properties and notes of its own at
 * the time of the last one. The first error sticks, so callers need not check each call.
 */
#pragma once

#include "analysis/capture/sink.h"
#include "analysis/trace/stacks.h"

struct compaction;
struct trace;

struct journal {
	struct event_sink sink;
	uint64_t now_ns;
	int err;
	/* By hash: the texts and frames of this generation and the last, and the lasting texts. */
	struct map text_ids, old_text_ids, lasting_text_ids;
	struct map notes;
	uint32_t texts;
};

void journal_free(struct journal *journal);
/* An event with no time gets the current one. */
void journal_add(struct journal *journal, struct event *event, const void *data);
/* Keeps an error from elsewhere, unless there is one already. */
void journal_check(struct journal *journal, int err);

/* The id of a text; 0 for an empty one. One that has long been unused is stored anew. */
uint32_t journal_text(struct journal *journal, const char *text);
/* For an id that is kept or compared: the text always has this one. */
uint32_t journal_lasting_text(struct journal *journal, const char *text);
/* The id of the stack in which `caller` calls these frames, outermost first. Kept as texts are. */
uint32_t journal_stack(struct journal *journal, uint32_t caller, const struct frame_name *frames,
		       size_t count);
/* Frees what a live trace that the journal feeds no longer needs, if that is worth while. */
int journal_compact(const struct journal *journal, struct trace *trace, struct compaction *last);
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
