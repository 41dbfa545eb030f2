#include "user/record/journal.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "user/cli/messages.h"

/* Past this, texts are forgotten and stored again under new ids when they recur. */
#define MAX_REMEMBERED_TEXTS 200000
#define MAX_TEXT 8192

void journal_free(struct journal *journal)
{
	map_free(&journal->text_ids);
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

uint32_t journal_text(struct journal *journal, const char *text)
{
	struct event event = { .kind = EVENT_STRING, .data_size = strnlen(text, EVENT_MAX_DATA) };
	uint64_t *id;

	if (!event.data_size)
		return 0;
	if (journal->text_ids.count >= MAX_REMEMBERED_TEXTS)
		map_free(&journal->text_ids);
	id = map_insert(&journal->text_ids, hash_bytes(text, event.data_size));
	if (!id) {
		journal_check(journal, -ENOMEM);
		return 0;
	}
	if (!*id) {
		*id = event.string.id = ++journal->texts;
		journal_add(journal, &event, text);
	}
	return *id;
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
	event.property.name = journal_text(journal, name);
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
	if (journal->notes.count >= MAX_REMEMBERED_TEXTS / 100)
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
