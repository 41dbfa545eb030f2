/* Sentences that tell the reader of a report what was missing. A zeroed list is empty. */
#pragma once

#include <stdarg.h>

#include "analysis/support/vec.h"

typedef VEC(char *) note_list;

/* The same sentence is kept once, and an empty one not at all. Both return 0 or -ENOMEM. */
int notes_add(note_list *notes, const char *format, ...) PRINTF_LIKE(2, 3);
int notes_add_va(note_list *notes, const char *format, va_list arguments) PRINTF_LIKE(2, 0);
void notes_free(note_list *notes);
