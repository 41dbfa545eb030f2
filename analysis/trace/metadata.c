#include "analysis/trace/metadata.h"

#include <cjson/cJSON.h>
#include <regex.h>

#include "analysis/support/text.h"

#define JSON_NUMBER "^-?(0|[1-9][0-9]*)(\\.[0-9]+)?([eE][-+]?[0-9]+)?$"

struct copier {
	struct json_out json;
	const char *source; /* past the last number that was copied */
	regex_t number;
};

/* cJSON keeps a double, which would change a 64-bit seed, and it accepts "01" and "1.". */
static int copy_number(struct copier *copier, const char *key)
{
	const char *at = copier->source;
	char *digits;
	int err;

	for (bool in_string = false; *at && (in_string || !strchr("-0123456789", *at)); at++) {
		in_string ^= *at == '"';
		at += *at == '\\' && at[1];
	}
	copier->source = at + strspn(at, "+-.0123456789eE");
	digits = strndup(at, copier->source - at);
	if (!digits)
		return -ENOMEM;
	err = regexec(&copier->number, digits, 0, NULL, 0) ? -EINVAL : 0;
	json_raw(&copier->json, key, digits);
	free(digits);
	return err;
}

static int copy_text(struct copier *copier, const char *key, const char *text)
{
	char *printable = text_printable(text, strlen(text));

	if (!printable)
		return -ENOMEM;
	json_text(&copier->json, key, printable);
	free(printable);
	return 0;
}

/* NOLINTBEGIN(misc-no-recursion): cJSON limits the depth */
static int copy_value(struct copier *copier, const cJSON *value)
{
	char *key = value->string ? text_printable(value->string, strlen(value->string)) : NULL;
	int err = 0;

	if (value->string && !key)
		return -ENOMEM;
	if (cJSON_IsNumber(value)) {
		err = copy_number(copier, key);
	} else if (cJSON_IsString(value)) {
		err = copy_text(copier, key, value->valuestring);
	} else if (cJSON_IsBool(value)) {
		json_bool(&copier->json, key, cJSON_IsTrue(value));
	} else if (cJSON_IsNull(value)) {
		json_text(&copier->json, key, NULL);
	} else {
		json_open(&copier->json, key, cJSON_IsArray(value) ? '[' : '{');
		for (const cJSON *child = value->child; !err && child; child = child->next)
			err = copy_value(copier, child);
		json_close(&copier->json, cJSON_IsArray(value) ? ']' : '}');
	}
	free(key);
	return err;
}
/* NOLINTEND(misc-no-recursion) */

/* Takes over `value`. */
static int encode(cJSON *value, const char *source, char **out)
{
	struct copier copier = { .json.depth = 1, .source = source };
	int err = -ENOMEM;
	size_t size;

	*out = NULL;
	copier.json.file = open_memstream(out, &size);
	if (value && copier.json.file && !regcomp(&copier.number, JSON_NUMBER, REG_EXTENDED)) {
		err = copy_value(&copier, value);
		regfree(&copier.number);
	}
	if (copier.json.file && fclose(copier.json.file))
		err = -ENOMEM;
	cJSON_Delete(value);
	if (err) {
		free(*out);
		*out = NULL;
	}
	return err;
}

int metadata_from_text(const char *text, char **out)
{
	return encode(cJSON_CreateString(text), "", out);
}

int metadata_from_json(const char *json, char **out)
{
	cJSON *value = cJSON_ParseWithOpts(json, NULL, true);

	return value ? encode(value, json, out) : -EINVAL;
}

/* What follows the prefix in a property's name, or NULL. */
static const char *key_of(const struct trace *trace, const struct property *property,
			  const char *prefix)
{
	const char *name = trace_text(trace, property->name);

	return text_starts_with(name, prefix) ? name + strlen(prefix) : NULL;
}

const char *metadata_key(const struct trace *trace, const struct property *property)
{
	return key_of(trace, property, PROPERTY_METADATA_PREFIX);
}

char *metadata_plain(const char *stored)
{
	cJSON *value = cJSON_Parse(stored);
	const char *text = cJSON_IsString(value) ? value->valuestring : stored;
	char *plain = text_printable(text, strlen(text));

	cJSON_Delete(value);
	return plain;
}

int metadata_write(const struct trace *trace, struct json_out *json)
{
	VEC_FOR(property, trace->properties) {
		const char *key = metadata_key(trace, property);
		const char *stored = trace_text(trace, property->text);
		char *value = NULL;

		if (!key)
			continue;
		/* A capture may come from anywhere. */
		if (metadata_from_json(stored, &value) == -ENOMEM)
			return -ENOMEM;
		if (value)
			json_raw(json, key, value);
		else
			json_text(json, key, stored);
		free(value);
	}
	return 0;
}

void metadata_write_environment(const struct job *job, struct json_out *json)
{
	VEC_FOR(property, job->properties) {
		const char *key = key_of(job->trace, property, PROPERTY_ENV_PREFIX);

		if (key)
			json_text(json, key, trace_text(job->trace, property->text));
	}
}
