#include "user/arguments/host.h"

#include <strings.h>

#include "user/arguments/values.h"
#include "user/cli/messages.h"
#include "user/record/recorder.h"
#include "user/record/usage.h"

#define ALL_USAGE (USAGE_CPU | USAGE_MEMORY | USAGE_DISK | USAGE_NETWORK)

enum {
	OPTION_DATA_PROCESS = 256,
	OPTION_PARALLEL_STRATEGY,
	OPTION_HOST_SYS,
	OPTION_HOST_FREQ,
	OPTION_INCLUDE,
	OPTION_EXCLUDE,
};

static unsigned parse_parts(char *text)
{
	unsigned parts = 0;

	for (char *item; (item = option_next_item(&text));) {
		size_t part = 0;

		while (usage_names[part] && strcasecmp(item, usage_names[part]) != 0)
			part++;
		if (!usage_names[part] && strcasecmp(item, "all") != 0)
			usage_error("--host-sys: '%s' is not valid; give all, or any of cpu, mem, "
				    "disk, network, osrt and numa",
				    item);
		if (usage_names[part] && strcmp(usage_names[part], "numa") == 0)
			warn_user("--host-sys=numa has no curve: `report --verbose` gives the "
				  "threads' NUMA nodes.");
		parts |= usage_names[part] ? 1U << part : ALL_USAGE;
	}
	return parts & ALL_USAGE;
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct recorder_options *options = state->input;

	switch (key) {
	case OPTION_DATA_PROCESS:
		options->data_process = option_switch("--data-process", text, state);
		break;
	case OPTION_PARALLEL_STRATEGY:
		options->parallel_strategy = option_switch("--parallel-strategy", text, state);
		break;
	case OPTION_HOST_SYS:
		if (!text && state->next < state->argc && state->argv[state->next][0] != '-')
			text = state->argv[state->next++];
		options->usage_parts |= text ? parse_parts(text) : ALL_USAGE;
		break;
	case OPTION_HOST_FREQ:
		options->usage_hz = option_integer("--host-sys-usage-freq", text, 1, 50);
		break;
	case OPTION_INCLUDE:
		options->domains.included = option_text("--mstx-domain-include", text);
		break;
	case OPTION_EXCLUDE:
		options->domains.excluded = option_text("--mstx-domain-exclude", text);
		break;
	case ARGP_KEY_END:
		if (options->domains.included && options->domains.excluded)
			usage_error(
				"give only one of --mstx-domain-include and --mstx-domain-exclude");
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

const struct argp host_argp = {
	.options =
		(const struct argp_option[]){
			{ "data-process", OPTION_DATA_PROCESS, "on|off", OPTION_ARG_OPTIONAL,
			  "show MindSpore's dataset pipeline, or each DataLoader worker", 0 },
			{ "parallel-strategy", OPTION_PARALLEL_STRATEGY, "on|off",
			  OPTION_ARG_OPTIONAL,
			  "show the groups of ranks, and MindSpore's parallel mode", 0 },
			{ "host-sys", OPTION_HOST_SYS, "LIST", OPTION_ARG_OPTIONAL,
			  "curves of the host's and the jobs' cpu, mem, disk and network (all)",
			  0 },
			{ "host-sys-usage", 0, NULL, OPTION_ALIAS, NULL, 0 },
			{ "host-sys-usage-freq", OPTION_HOST_FREQ, "HZ", 0,
			  "samples of those, 1 to 50 (10)", 0 },
			{ "mstx-domain-include", OPTION_INCLUDE, "LIST", 0,
			  "keep only the marks of these domains; one with none is in `default`",
			  0 },
			{ "mstx-domain-exclude", OPTION_EXCLUDE, "LIST", 0,
			  "leave out the marks of these domains", 0 },
			{ 0 },
		},
	.parser = parse_option,
};
