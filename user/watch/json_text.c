#include "user/watch/json_text.h"

#include <iconv.h>

#define SPACE " \t\r\n"
#define SHOWN_BYTES 20

static bool is_utf16(const char *bytes, size_t size)
{
	return size >= 2 &&
	       (memcmp(bytes, "\xff\xfe", 2) == 0 || memcmp(bytes, "\xfe\xff", 2) == 0);
}

/* `text` has room for twice the bytes. Returns its length, or -1. */
static ssize_t decode(const char *bytes, size_t size, char *text)
{
	size_t room = 2 * size, result;
	char *end = text;
	iconv_t converter = iconv_open("UTF-8", is_utf16(bytes, size) ? "UTF-16" : "UTF-8");

	if ((intptr_t)converter == -1)
		return -1;
	result = iconv(converter, (char **)&bytes, &size, &end, &room);
	iconv_close(converter);
	return result == (size_t)-1 ? -1 : end - text;
}

/* cJSON points at the closing bracket, or just past it. */
static bool follows_last_comma(const char *text, const char *mistake)
{
	const char *comma = memrchr(text, ',', mistake - text);
	const char *next = comma ? comma + 1 + strspn(comma + 1, SPACE) : NULL;

	return next && (*next == '}' || *next == ']');
}

static void say_mistake(struct sentence *why, const char *text, const char *mistake)
{
	size_t line = 1;

	for (const char *at = text; at < mistake; at++)
		line += *at == '\n';
	if (follows_last_comma(text, mistake))
		say(why, "a comma comes before the closing bracket at line %zu; remove it", line);
	else if (!mistake[strspn(mistake, SPACE)])
		say(why, "it ends before its JSON does; finish writing it");
	else
		say(why,
		    "it is not valid JSON at line %zu, near '%.*s'; mend it, or finish writing it",
		    line, (int)MIN(strcspn(mistake, "\r\n"), SHOWN_BYTES), mistake);
}

static int parse(const char *text, size_t length, cJSON **out, struct sentence *why)
{
	const char *mistake = text;

	if (strlen(text) != length) {
		say(why, "it holds NUL bytes; save it as UTF-8 text");
		return -EINVAL;
	}
	/* cJSON skips a UTF-8 byte order mark itself. */
	*out = cJSON_ParseWithOpts(text, &mistake, true);
	if (!*out)
		say_mistake(why, text, mistake);
	else if (!cJSON_IsObject(*out))
		say(why, "it is no JSON object; put its keys in { and }");
	return cJSON_IsObject(*out) ? 0 : -EINVAL;
}

int json_object_parse(const char *bytes, size_t size, cJSON **out, struct sentence *why)
{
	char *text = calloc(2 * size + 1, 1);
	ssize_t length;
	int err = -EINVAL;

	*out = NULL;
	if (!text)
		return -ENOMEM;
	length = decode(bytes, size, text);
	if (length < 0)
		say(why, "it is %s; save it as UTF-8",
		    is_utf16(bytes, size) ? "broken UTF-16" : "in another encoding");
	else
		err = parse(text, length, out, why);
	free(text);
	if (err) {
		cJSON_Delete(*out);
		*out = NULL;
	}
	return err;
}
