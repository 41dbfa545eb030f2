#include "analysis/support/notes.h"

#include <stdio.h>

static bool is_known(const note_list *notes, const char *note)
{
	VEC_FOR(known, *notes) {
		if (strcmp(*known, note) == 0)
			return true;
	}
	return false;
}

int notes_add_va(note_list *notes, const char *format, va_list arguments)
{
	char *note;
	int err = 0;

	if (vasprintf(&note, format, arguments) < 0)
		return -ENOMEM;
	if (!*note || is_known(notes, note) || (err = VEC_PUSH(*notes, note)))
		free(note);
	return err;
}

int notes_add(note_list *notes, const char *format, ...)
{
	va_list arguments;
	int err;

	va_start(arguments, format);
	err = notes_add_va(notes, format, arguments);
	va_end(arguments);
	return err;
}

void notes_free(note_list *notes)
{
	VEC_FOR(note, *notes)
		free(*note);
	VEC_FREE(*notes);
}
