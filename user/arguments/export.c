#include "user/arguments/export.h"

#include "user/arguments/values.h"
#include "user/cli/messages.h"
#include "user/export/export.h"

/* The vendor's. */
#define MAX_WORKER_NAME 225

unsigned option_formats(const char *option, char *text)
{
	unsigned formats = 0;

	for (char *name; (name = option_next_item(&text));) {
		unsigned format = export_format_named(name);

		if (!format)
			usage_error(
				"%s: '%s' is not valid; give ascend, db, html, folded or perfetto",
				option, name);
		formats |= format;
	}
	return formats;
}

enum concealment option_concealment(const char *text, struct argp_state *state)
{
	text = option_optional(text, state, (const char *const[]){ "all", "none", NULL }) ?: "all";
	if (strcasecmp(text, "all") != 0 && strcasecmp(text, "none") != 0)
		usage_error("--redact: '%s' is not valid; give all or none", text);
	return strcasecmp(text, "all") == 0 ? CONCEAL_ALL : CONCEAL_NONE;
}

enum {
	OPTION_PRETTY = 256,
	OPTION_WORKER_NAME,
	OPTION_FRAMEWORK,
	OPTION_WEIGHT,
	OPTION_REDACT
};

static enum folded_weight parse_weight(const char *text)
{
	if (strcmp(text, "total") == 0)
		return WEIGHT_TOTAL;
	if (strcmp(text, "cpu") == 0)
		return WEIGHT_CPU;
	if (strcmp(text, "starved") != 0)
		usage_error("--weight: '%s' is not valid; give starved, total or cpu", text);
	return WEIGHT_STARVED;
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct export_request *request = state->input;

	switch (key) {
	case OPTION_PRETTY:
		request->pretty = true;
		return 0;
	case OPTION_WORKER_NAME:
		if (!*text || strlen(text) > MAX_WORKER_NAME || strchr(text, '/'))
			usage_error("--worker-name: '%.40s' is not valid; give 1 to %d bytes with "
				    "no slash",
				    text, MAX_WORKER_NAME);
		request->worker_name = text;
		return 0;
	case OPTION_FRAMEWORK:
		request->is_mindspore = strcmp(text, "ms") == 0;
		if (!request->is_mindspore && strcmp(text, "pt") != 0)
			usage_error("--framework: '%s' is not valid; give pt or ms", text);
		return 0;
	case OPTION_REDACT:
		request->concealment = option_concealment(text, state);
		return 0;
	case OPTION_WEIGHT:
		request->weight = parse_weight(text);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const struct argp export_argp = {
	.options =
		(const struct argp_option[]){
			{ "redact", OPTION_REDACT, "all|none", OPTION_ARG_OPTIONAL,
			  "hide all paths, addresses, hosts and other processes, or none (those "
			  "that no finding needs)",
			  0 },
			{ "pretty", OPTION_PRETTY, NULL, 0, "ascend: indent the timeline's JSON",
			  0 },
			{ "worker-name", OPTION_WORKER_NAME, "NAME", 0,
			  "ascend: what each rank's folder starts with (the host's name)", 0 },
			{ "framework", OPTION_FRAMEWORK, "pt|ms", 0,
			  "ascend: name the folders as PyTorch or MindSpore does (pt)", 0 },
			{ "weight", OPTION_WEIGHT, "TIME", 0,
			  "folded: weigh stacks by starved, total or cpu time (starved)", 0 },
			{ 0 },
		},
	.parser = parse_option,
};
