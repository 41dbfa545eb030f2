#include "analysis/support/sentence.h"

#include <stdarg.h>
#include <stdio.h>

#include "analysis/support/text.h"

void say(struct sentence *sentence, const char *format, ...)
{
	size_t room = sizeof(sentence->text) - sentence->length;
	va_list arguments;
	int length;

	va_start(arguments, format);
	length = vsnprintf(sentence->text + sentence->length, room, format, arguments);
	va_end(arguments);
	if (length > 0 && (size_t)length >= room)
		text_trim_partial(sentence->text);
	sentence->length = strlen(sentence->text);
}
