/* Text from a job is untrusted: it may hold terminal escapes or any bytes. */
#pragma once

#include <string.h>

#include "analysis/support/base.h"

/* A copy that is printable UTF-8; every other byte becomes \xNN. The caller frees it. */
char *text_printable(const char *bytes, size_t size);
/* Drops the half of a character that cutting the text to a buffer may have left. */
void text_trim_partial(char *text);

/* Asked of names for each scheduler event, and most differ at once. */
static inline bool text_starts_with(const char *text, const char *prefix)
{
	return !*prefix || (*text == *prefix && strncmp(text, prefix, strlen(prefix)) == 0);
}

/* Short texts, returned by value so that they can stand in a printf call. */
struct words {
	char text[32];
};

/* "850 us", "50.2 ms", "3.1 s" */
struct words duration_words(double ns);
/* "41%", or "0.4%" below 10 */
struct words percent_words(double fraction);
