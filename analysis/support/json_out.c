#include "analysis/support/json_out.h"

#include <math.h>
#include <string.h>

static void write_quoted(FILE *file, const char *text)
{
	putc_unlocked('"', file);
	for (; *text; text++) {
		if (*text == '"' || *text == '\\')
			putc_unlocked('\\', file);
		if ((unsigned char)*text < ' ' || *text == '<')
			fprintf(file, "\\u%04x", *text);
		else
			putc_unlocked(*text, file);
	}
	putc_unlocked('"', file);
}

static void begin_value(struct json_out *json, const char *key)
{
	if (json->has_sibling)
		putc_unlocked(',', json->file);
	if (json->depth && json->depth <= json->indented_levels)
		fprintf(json->file, "\n%*s", (int)json->depth * 2, "");
	if (key) {
		write_quoted(json->file, key);
		fputs_unlocked(json->indented_levels ? ": " : ":", json->file);
	}
	json->has_sibling = true;
}

void json_open(struct json_out *json, const char *key, char bracket)
{
	begin_value(json, key);
	putc_unlocked(bracket, json->file);
	json->depth++;
	json->has_sibling = false;
}

void json_close(struct json_out *json, char bracket)
{
	if (json->depth-- <= json->indented_levels && json->has_sibling)
		fprintf(json->file, "\n%*s", (int)json->depth * 2, "");
	putc_unlocked(bracket, json->file);
	json->has_sibling = true;
	if (!json->depth)
		putc_unlocked('\n', json->file);
}

void json_raw(struct json_out *json, const char *key, const char *text)
{
	begin_value(json, key);
	fputs_unlocked(text, json->file);
}

void json_text(struct json_out *json, const char *key, const char *text)
{
	begin_value(json, key);
	if (text)
		write_quoted(json->file, text);
	else
		fputs_unlocked("null", json->file);
}

void json_integer(struct json_out *json, const char *key, int64_t value)
{
	uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
	char digits[24], *first = digits + sizeof(digits) - 1;

	*first = '\0';
	do {
		*--first = (char)('0' + rest % 10);
		rest /= 10;
	} while (rest);
	if (value < 0)
		*--first = '-';
	json_raw(json, key, first);
}

void json_if_known(struct json_out *json, const char *key, int64_t value)
{
	if (value < 0)
		json_raw(json, key, "null");
	else
		json_integer(json, key, value);
}

void json_whole(struct json_out *json, const char *key, double value)
{
	json_if_known(json, key, value >= 0 && value < 0x1p63 ? llround(value) : -1);
}

void json_number(struct json_out *json, const char *key, double value)
{
	char digits[32] = "null";

	if (isfinite(value))
		snprintf(digits, sizeof(digits), "%.9g", value);
	json_raw(json, key, digits);
}

void json_bool(struct json_out *json, const char *key, bool value)
{
	json_raw(json, key, value ? "true" : "false");
}
