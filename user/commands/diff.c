#include "analysis/diff/diff.h"

#include "user/arguments/captures.h"
#include "user/arguments/values.h"
#include "user/cli/captures.h"
#include "user/cli/messages.h"
#include "user/cli/streams.h"
#include "user/commands/commands.h"

struct arguments {
	char *paths[SIDES];
	bool json;
	struct findings_options findings;
};

enum {
	OPTION_JSON = 256
};

static const struct argp_option options[] = {
	{ "json", OPTION_JSON, NULL, 0, "print JSON", 0 },
	{ 0 },
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct arguments *arguments = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &arguments->findings;
		return 0;
	case OPTION_JSON:
		arguments->json = true;
		return 0;
	case ARGP_KEY_ARG:
		if (state->arg_num < SIDES)
			arguments->paths[state->arg_num] = text;
		return 0;
	case ARGP_KEY_END:
		if (state->arg_num != SIDES)
			usage_error("diff needs two captures, or two folders of them: "
				    "msprof-bpf diff BEFORE AFTER");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static int load_sides(const struct arguments *arguments, struct session sessions[SIDES])
{
	int err = 0;

	for (int side = 0; !err && side < SIDES; side++) {
		err = captures_load(&arguments->paths[side], 1, &arguments->findings,
				    &sessions[side]);
		if (!err && !sessions[side].jobs.count)
			err = fail("%s holds no NPU job; `report` on it says why",
				   arguments->paths[side]);
	}
	return err;
}

int command_diff(int argc, char **argv)
{
	static const struct argp_child children[] = { { &steps_argp, 0, NULL, 0 }, { 0 } };
	static const struct argp argp = {
		.options = options,
		.parser = parse_option,
		.children = children,
		.args_doc = "BEFORE AFTER",
		.doc = "Says whether a change helped, beyond the noise. Each side is a capture or "
		       "a folder of them; jobs are matched by rank, and several of one rank are "
		       "repeated runs.",
	};
	struct arguments arguments = { 0 };
	struct session sessions[SIDES] = { 0 };
	struct diff diff = { 0 };
	int err;

	parse_arguments(&argp, 0, argc, argv, &arguments);
	err = load_sides(&arguments, sessions);
	if (!err)
		err = diff_make(sessions, &diff);
	if (!err && !diff.pairs.count)
		err = fail("%s and %s have no rank in common; record the same ranks on both sides",
			   arguments.paths[BEFORE], arguments.paths[AFTER]);
	if (!err)
		(arguments.json ? diff_write_json : diff_print)(&diff, stdout);
	if (!err)
		err = stdout_finish("the comparison");
	diff_free(&diff);
	for (int side = 0; side < SIDES; side++)
		session_free(&sessions[side]);
	return exit_status_of(err);
}
