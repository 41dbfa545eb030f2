#include "analysis/support/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ESCAPE_SIZE 4

static bool is_printable(uint32_t code)
{
	bool control = code < 0x20 || (code >= 0x7f && code < 0xa0);
	bool reorders = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
	bool surrogate = code >= 0xd800 && code <= 0xdfff;

	return !control && !reorders && !surrogate && code <= 0x10ffff;
}

/* The length of the printable character that starts the bytes, or 0. */
static size_t printable_length(const unsigned char *bytes, size_t size)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	size_t length = bytes[0] < 0x80 ? 1 : (size_t)__builtin_clz(~((uint32_t)bytes[0] << 24));
	uint32_t code = length == 1 ? bytes[0] : bytes[0] & (0x7fU >> length);

	if ((length == 1 && bytes[0] >= 0x80) || length >= ARRAY_SIZE(smallest) || length > size)
		return 0;
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (bytes[i] & 0x3f);
	}
	return code >= smallest[length] && is_printable(code) ? length : 0;
}

char *text_printable(const char *bytes, size_t size)
{
	char *text = malloc(size * ESCAPE_SIZE + 1), *fitted;
	size_t used = 0;

	if (!text)
		return NULL;
	for (size_t at = 0; at < size;) {
		size_t length = printable_length((const unsigned char *)bytes + at, size - at);

		if (length) {
			memcpy(text + used, bytes + at, length);
			used += length;
			at += length;
		} else {
			snprintf(text + used, ESCAPE_SIZE + 1, "\\x%02x",
				 (unsigned char)bytes[at++]);
			used += ESCAPE_SIZE;
		}
	}
	text[used] = '\0';
	fitted = realloc(text, used + 1);
	return fitted ? fitted : text;
}

void text_trim_partial(char *text)
{
	size_t size = strlen(text), start = size;

	while (start && ((unsigned char)text[--start] & 0xc0) == 0x80)
		;
	if (size && !printable_length((const unsigned char *)text + start, size - start))
		text[start] = '\0';
}

struct words duration_words(double ns)
{
	struct words words;

	if (ns < 1e6)
		snprintf(words.text, sizeof(words.text), "%.0f us", ns / 1e3);
	else if (ns < 1e9)
		snprintf(words.text, sizeof(words.text), "%.*f ms", ns < 1e8, ns / 1e6);
	else
		snprintf(words.text, sizeof(words.text), "%.*f s", ns < 1e10 ? 2 : 1, ns / 1e9);
	return words;
}

struct words percent_words(double fraction)
{
	struct words words;

	snprintf(words.text, sizeof(words.text), "%.*f%%", fraction < 0.0995, fraction * 100);
	return words;
}
