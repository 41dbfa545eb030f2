#include "user/arguments/captures.h"

#include "user/arguments/values.h"
#include "user/cli/captures.h"
#include "user/cli/messages.h"

enum {
	OPTION_STEPS = 256,
	OPTION_STEP_OP
};

static error_t parse_steps_option(int key, char *text, struct argp_state *state)
{
	struct findings_options *findings = state->input;

	switch (key) {
	case OPTION_STEPS:
		findings->selects_steps = true;
		option_range("--steps", text, &findings->first_step, &findings->last_step);
		return 0;
	case OPTION_STEP_OP:
		findings->step_op = option_text("--step-op", text);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const struct argp steps_argp = {
	.options =
		(const struct argp_option[]){
			{ "steps", OPTION_STEPS, "A-B", 0, "cover only these steps", 0 },
			{ "step-op", OPTION_STEP_OP, "NAME", 0, "the operator that ends each step",
			  0 },
			{ 0 },
		},
	.parser = parse_steps_option,
};

static error_t parse_capture_option(int key, char *text, struct argp_state *state)
{
	struct capture_arguments *arguments = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &arguments->findings;
		return 0;
	case 'j':
		arguments->workers = option_integer("--jobs", text, 1, INT32_MAX);
		return 0;
	case ARGP_KEY_ARGS:
		arguments->paths = state->argv + state->next;
		arguments->path_count = state->argc - state->next;
		return 0;
	case ARGP_KEY_NO_ARGS:
		usage_error("a capture is needed: %s FILE" CAPTURE_SUFFIX, state->argv[0]);
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

const struct argp capture_argp = {
	.options =
		(const struct argp_option[]){
			{ "jobs", 'j', "N", 0, "work on N captures at a time (half the CPUs)", 0 },
			{ 0 },
		},
	.parser = parse_capture_option,
	.children = (const struct argp_child[]){ { &steps_argp, 0, NULL, 0 }, { 0 } },
	.args_doc = "CAPTURE|FOLDER...",
};
