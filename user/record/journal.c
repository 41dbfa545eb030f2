#include "user/record/journal.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "analysis/support/text.h"
#include "analysis/trace/compact.h"
#include "user/cli/messages.h"

/* A text is forgotten once a whole generation of others has passed without it. */
#define TEXTS_A_GENERATION 30000
#define MAX_LASTING_TEXTS 100000
#define MAX_REMEMBERED_NOTES 2000
#define MAX_TEXT 8192

void journal_free(struct journal *journal)
{
	map_free(&journal->text_ids);
	map_free(&journal->old_text_ids);
	map_free(&journal->lasting_text_ids);
	map_free(&journal->notes);
}

void journal_check(struct journal *journal, int err)
{
	if (!journal->err)
		journal->err = err;
}

void journal_add(struct journal *journal, struct event *event, const void *data)
{
	journal->now_ns = event->time_ns = MAX(event->time_ns, journal->now_ns);
	if (!journal->err)
		journal->err = sink_take(journal->sink, event, data);
}

static uint32_t intern(struct journal *journal, struct map *table, const char *text)
{
	struct event event = { .kind = EVENT_STRING, .data_size = strnlen(text, EVENT_MAX_DATA) };
	uint64_t hash = hash_bytes(text, event.data_size);
	uint32_t id = map_get(table, hash);

	if (id || !event.data_size)
		return id;
	id = map_get(&journal->lasting_text_ids, hash) ?: map_get(&journal->text_ids, hash) ?: map_get(&journal->old_text_ids, hash);
	if (!id) {
		id = event.string.id = ++journal->texts;
		journal_add(journal, &event, text);
	}
	journal_check(journal, map_set(table, hash, id));
	return id;
}

static void age(struct journal *journal)
{
	if (journal->text_ids.count < TEXTS_A_GENERATION)
		return;
	map_free(&journal->old_text_ids);
	journal->old_text_ids = journal->text_ids;
	journal->text_ids = (struct map){ 0 };
}

uint32_t journal_text(struct journal *journal, const char *text)
{
	age(journal);
	return intern(journal, &journal->text_ids, text);
}

static uint32_t intern_frame(struct journal *journal, uint32_t caller,
			     const struct frame_name *name)
{
	uint64_t hash = hash_mix(hash_mix(name->kind, key_pair(caller, name->line)),
				 hash_bytes(name->function, strlen(name->function)));
	struct event event = { .kind = EVENT_FRAME,
			       .frame = {
				       .caller = caller, .line = name->line, .kind = name->kind } };
	uint32_t id;

	hash = hash_mix(hash, hash_bytes(name->file, strlen(name->file)));
	id = map_get(&journal->text_ids, hash);
	if (id)
		return id;
	id = map_get(&journal->old_text_ids, hash);
	if (!id) {
		char data[2 * FRAME_TEXT_SIZE + 1];

		event.frame.name_size = strnlen(name->function, FRAME_TEXT_SIZE);
		event.data_size = snprintf(data, sizeof(data), "%.*s%.*s", FRAME_TEXT_SIZE,
					   name->function, FRAME_TEXT_SIZE, name->file);
		id = event.frame.id = ++journal->texts;
		journal_add(journal, &event, data);
	}
	journal_check(journal, map_set(&journal->text_ids, hash, id));
	return id;
}

uint32_t journal_stack(struct journal *journal, uint32_t caller, const struct frame_name *frames,
		       size_t count)
{
	age(journal);
	for (size_t i = 0; i < count; i++)
		caller = intern_frame(journal, caller, &frames[i]);
	return caller;
}

uint32_t journal_lasting_text(struct journal *journal, const char *text)
{
	/* A job chooses some of these, so they too need a bound. */
	return journal->lasting_text_ids.count < MAX_LASTING_TEXTS
		       ? intern(journal, &journal->lasting_text_ids, text)
		       : journal_text(journal, text);
}

int journal_compact(const struct journal *journal, struct trace *trace, struct compaction *last)
{
	const struct map *tables[] = { &journal->text_ids, &journal->old_text_ids,
				       &journal->lasting_text_ids };
	struct map live = { 0 };
	int err = 0;

	if (!trace_needs_compacting(trace, last))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		MAP_FOR(slot, *tables[i])
			err = err ?: map_set(&live, slot->value, true);
	}
	err = err ?: trace_compact(trace, &live, last);
	map_free(&live);
	return err;
}

void journal_property(struct journal *journal, uint32_t pid, const char *name, const char *format,
		      ...)
{
	struct event event = { .kind = EVENT_PROPERTY, .pid = pid };
	char text[MAX_TEXT];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	/* A later value replaces an earlier one by this id. Threads come and go, and so do theirs.
	 */
	event.property.name = text_starts_with(name, PROPERTY_AFFINITY_PREFIX)
				      ? journal_text(journal, name)
				      : journal_lasting_text(journal, name);
	event.property.text = journal_text(journal, text);
	journal_add(journal, &event, NULL);
}

PRINTF_LIKE(4, 0)
static void add_note(struct journal *journal, uint32_t pid, bool warns, const char *format,
		     va_list arguments)
{
	struct event event = { .kind = EVENT_NOTE, .pid = pid };
	char text[MAX_TEXT];

	vsnprintf(text, sizeof(text), format, arguments);
	event.note.text = journal_text(journal, text);
	if (map_find(&journal->notes, key_pair(pid, event.note.text)))
		return;
	/* One warning is enough, however many jobs it holds for. */
	if (warns && !map_find(&journal->notes, key_pair(UINT32_MAX, event.note.text)))
		warn_user("%s", text);
	if (journal->notes.count >= MAX_REMEMBERED_NOTES)
		map_free(&journal->notes);
	journal_check(journal, map_set(&journal->notes, key_pair(pid, event.note.text), 1));
	journal_check(journal, map_set(&journal->notes, key_pair(UINT32_MAX, event.note.text), 1));
	journal_add(journal, &event, NULL);
}

void journal_note(struct journal *journal, uint32_t pid, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	add_note(journal, pid, false, format, arguments);
	va_end(arguments);
}

void journal_warning(struct journal *journal, uint32_t pid, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	add_note(journal, pid, true, format, arguments);
	va_end(arguments);
}

void journal_coverage(struct journal *journal, uint32_t pid, unsigned sources,
		      enum coverage_reason reason, uint64_t since_ns)
{
	struct event event = { .kind = EVENT_COVERAGE, .pid = pid };

	event.coverage.since_ns = since_ns;
	event.coverage.sources = sources;
	event.coverage.reason = reason;
	journal_add(journal, &event, NULL);
}
