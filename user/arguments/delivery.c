#include "user/arguments/delivery.h"

#include "user/arguments/export.h"
#include "user/cli/messages.h"
#include "user/export/delivery.h"

enum {
	OPTION_EXPORT = 256,
	OPTION_ON_READY,
	OPTION_METADATA,
	OPTION_METADATA_JSON
};

static error_t parse_metadata(const char *text, bool is_json, struct user_metadata *metadata)
{
	size_t length = strcspn(text, "=");
	char *key;
	int err;

	if (!length || !text[length])
		usage_error("--metadata%s: '%.40s' is not valid; give KEY=%s",
			    is_json ? "-json" : "", text, is_json ? "JSON" : "VALUE");
	key = strndup(text, length);
	err = key ? user_metadata_add(metadata, key, text + length + 1, is_json) : -ENOMEM;
	free(key);
	return -err;
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct delivery_options *options = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &options->request;
		return 0;
	case OPTION_EXPORT:
		options->request.formats |= option_formats("--export", text);
		return 0;
	case OPTION_ON_READY:
		options->on_ready = text;
		return 0;
	case OPTION_METADATA:
	case OPTION_METADATA_JSON:
		return parse_metadata(text, key == OPTION_METADATA_JSON, &options->metadata);
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const struct argp delivery_argp = {
	.options =
		(const struct argp_option[]){
			{ "export", OPTION_EXPORT, "FORMAT[,...]", 0,
			  "after each cycle, write ascend, db, html, folded or perfetto beside the "
			  "capture",
			  0 },
			{ "on-ready", OPTION_ON_READY, "CMD", 0,
			  "then run this shell command as the user behind sudo, with "
			  "MSPROF_CAPTURE, MSPROF_OUTPUT, MSPROF_CYCLE and MSPROF_STEPS set",
			  0 },
			{ "metadata", OPTION_METADATA, "KEY=VALUE", 0,
			  "store this text in the capture", 0 },
			{ "metadata-json", OPTION_METADATA_JSON, "KEY=JSON", 0,
			  "the same for any JSON value", 0 },
			{ 0 },
		},
	.parser = parse_option,
	.children = (const struct argp_child[]){ { &export_argp, 0, NULL, 0 }, { 0 } },
};
