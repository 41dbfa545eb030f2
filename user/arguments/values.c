#include "user/arguments/values.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "user/cli/messages.h"

#define MOST_BARE_MEGABYTES 1e6
#define SPACE " \t\n"

struct unit {
	const char *suffix;
	double scale;
};

void parse_arguments(const struct argp *argp, unsigned flags, int argc, char **argv, void *input)
{
	static char name[64];

	snprintf(name, sizeof(name), "msprof-bpf %s", argv[0]);
	argv[0] = name;
	argp_err_exit_status = EXIT_USAGE;
	if (argp_parse(argp, argc, argv, flags, NULL, input))
		exit(exit_status_of(-ENOMEM));
}

int64_t option_integer(const char *option, const char *text, int64_t least, int64_t most)
{
	char *end;
	int64_t value;

	errno = 0;
	value = strtoll(text, &end, 10);
	if (end == text || *end || errno || value < least || value > most)
		usage_error("%s: '%s' is not valid; give a whole number from %" PRId64
			    " to %" PRId64,
			    option, text, least, most);
	return value;
}

/* NaN unless the text is a number and one of the units, whose list ends with a NULL suffix. */
static double scaled(const char *text, const struct unit *units)
{
	char *end;
	double value = strtod(text, &end);

	for (; end != text && units->suffix; units++) {
		if (strcasecmp(end + (*end == ' '), units->suffix) == 0)
			return value * units->scale;
	}
	return NAN;
}

double option_percent(const char *option, const char *text, double least)
{
	double percent = scaled(text, (const struct unit[]){ { "", 1 }, { "%", 1 }, { 0 } });

	if (!(percent >= least && percent <= 100))
		usage_error("%s: '%s' is not valid; give a percentage from %g to 100", option, text,
			    least);
	return percent / 100;
}

double option_factor(const char *option, const char *text)
{
	double factor = scaled(text, (const struct unit[]){ { "", 1 }, { "x", 1 }, { 0 } });

	if (!(factor > 1 && isfinite(factor)))
		usage_error("%s: '%s' is not valid; give a factor over 1, such as 1.5 or 3", option,
			    text);
	return factor;
}

uint64_t option_duration(const char *option, const char *text, uint64_t bare_unit_ns)
{
	const struct unit units[] = {
		{ "", (double)bare_unit_ns },
		{ "ns", 1 },
		{ "us", 1e3 },
		{ "ms", 1e6 },
		{ "s", 1e9 },
		{ "m", 60e9 },
		{ "min", 60e9 },
		{ "h", 3600e9 },
		{ 0 },
	};
	double ns = scaled(text, units);

	if (!(ns >= 0 && ns <= (double)UINT32_MAX * 1e9))
		usage_error("%s: '%s' is not a length of time; give one such as 30s, 500ms or 2m",
			    option, text);
	return (uint64_t)ceil(ns);
}

uint64_t option_seconds(const char *option, const char *text, double least, double most)
{
	uint64_t ns = option_duration(option, text, NS_PER_S);

	if ((double)ns < least * NS_PER_S || (double)ns > most * NS_PER_S)
		usage_error("%s: '%s' is not valid; give from %g to %.0f seconds", option, text,
			    least, most);
	return ns;
}

uint64_t option_size(const char *option, const char *text)
{
	static const struct unit units[] = {
		{ "", 0x1p20 },	   { "K", 0x1p10 }, { "KB", 0x1p10 },
		{ "KiB", 0x1p10 }, { "M", 0x1p20 }, { "MB", 0x1p20 },
		{ "MiB", 0x1p20 }, { "G", 0x1p30 }, { "GB", 0x1p30 },
		{ "GiB", 0x1p30 }, { 0 },
	};
	double bytes = scaled(text, units);

	if (!(bytes >= 1 && bytes <= 0x1p52))
		usage_error("%s: '%s' is not a size; give one such as 512KB, 64MB or 1GB", option,
			    text);
	/* Whoever meant bytes would get a limit that limits nothing. */
	if (scaled(text, (const struct unit[]){ { "", 1 }, { 0 } }) >= MOST_BARE_MEGABYTES)
		usage_error("%s: '%s' would be that many MB; add a unit, as in 512KB, 64MB or 1GB",
			    option, text);
	return (uint64_t)bytes;
}

const char *option_text(const char *option, const char *text)
{
	if (!*text)
		usage_error("%s is empty; give a value, or leave it out", option);
	return text;
}

const char *option_optional(const char *text, struct argp_state *state, const char *const *words)
{
	for (; !text && state->next < state->argc && *words; words++) {
		if (strcasecmp(state->argv[state->next], *words) == 0)
			return state->argv[state->next++];
	}
	return text;
}

bool option_switch(const char *option, const char *text, struct argp_state *state)
{
	text = option_optional(text, state, (const char *const[]){ "on", "off", NULL });
	if (text && strcasecmp(text, "on") != 0 && strcasecmp(text, "off") != 0)
		usage_error("%s: '%s' is not valid; give on or off", option, text);
	return !text || strcasecmp(text, "on") == 0;
}

char *option_next_item(char **list)
{
	char *item, *end, *next;

	if (!*list)
		return NULL;
	item = *list + strspn(*list, SPACE);
	end = item + strcspn(item, "," SPACE);
	next = end + strspn(end, SPACE);
	*list = *next ? next + (*next == ',') : NULL;
	*end = '\0';
	return item;
}

void option_range(const char *option, const char *text, int64_t *first, int64_t *last)
{
	char *end;

	*first = *last = strtoll(text, &end, 10);
	if (end != text && *end == '-')
		*last = *++end ? strtoll(end, &end, 10) : INT64_MAX;
	if (end == text || *end || *first < 0 || *last < *first)
		usage_error("%s: '%s' is not a range; give one such as 3-5, 3 or 3-", option, text);
}
