/* Text that is built up piece by piece, and returned by value. */
#pragma once

#include "analysis/support/base.h"

#define SENTENCE_SIZE 1024

struct sentence {
	char text[SENTENCE_SIZE];
	size_t length;
};

/* Appends; what does not fit is cut at a character. */
void say(struct sentence *sentence, const char *format, ...) PRINTF_LIKE(2, 3);
