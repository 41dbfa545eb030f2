#include "analysis/diff/diff.h"

#include <unistd.h>

#include "user/arguments/captures.h"
#include "user/arguments/export.h"
#include "user/arguments/values.h"
#include "user/cli/captures.h"
#include "user/cli/messages.h"
#include "user/cli/streams.h"
#include "user/commands/commands.h"
#include "user/export/outputs.h"

#define EXIT_WORSE 3

struct arguments {
	char *paths[SIDES];
	bool json, replaces, fails_if_worse;
	double tolerance; /* a share of the step */
	const char *page;
	enum concealment concealment;
	struct findings_options findings;
};

enum {
	OPTION_JSON = 256,
	OPTION_HTML,
	OPTION_FAIL,
	OPTION_REDACT
};

static const struct argp_option options[] = {
	{ "json", OPTION_JSON, NULL, 0, "print JSON", 0 },
	{ "html", OPTION_HTML, "FILE", 0, "also write the comparison as a page", 0 },
	{ "force", 'f', NULL, 0, "replace that file if it exists", 0 },
	{ "fail-if-worse", OPTION_FAIL, "PCT", OPTION_ARG_OPTIONAL,
	  "exit with 3 if a job's step is surely slower, by more than this (0), and with 1 if that "
	  "cannot be told",
	  0 },
	{ "redact", OPTION_REDACT, "all|none", OPTION_ARG_OPTIONAL,
	  "hide the names of hosts and jobs, and folders (none)", 0 },
	{ 0 },
};

static bool is_percentage(const char *word)
{
	return *word && !word[strspn(word, "0123456789.%")] && access(word, F_OK);
}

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
	case OPTION_HTML:
		arguments->page = option_text("--html", text);
		if (strcmp(strrchr(text, '.') ?: "", CAPTURE_SUFFIX) == 0)
			usage_error("--html: %s is a capture's name; give one for the page", text);
		return 0;
	case 'f':
		arguments->replaces = true;
		return 0;
	case OPTION_FAIL:
		if (!text && state->next < state->argc && is_percentage(state->argv[state->next]))
			text = state->argv[state->next++];
		arguments->fails_if_worse = true;
		arguments->tolerance = text ? option_percent("--fail-if-worse", text, 0) : 0;
		return 0;
	case OPTION_REDACT:
		arguments->concealment = option_concealment(text, state);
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
				    &sessions[side])
			      ?: session_conceal(&sessions[side], arguments->concealment);
		if (!err && !sessions[side].jobs.count)
			err = fail("%s holds no NPU job; `report` on it says why",
				   arguments->paths[side]);
	}
	return err;
}

static int write_page(const void *diff, FILE *file)
{
	diff_write_page(diff, file);
	return 0;
}

static int save_page(const struct arguments *arguments, const struct diff *diff)
{
	struct folder folder;
	const char *name;
	int err = folder_open_parent(arguments->page, arguments->replaces, &folder, &name);

	if (err)
		return err;
	err = folder_write(&folder, name, write_page, diff);
	if (!err)
		progress("Wrote %s", arguments->page);
	close(folder.fd);
	return err;
}

/* A check that cannot tell must not pass. */
static int check(const struct diff *diff, double tolerance)
{
	VEC_FOR(pair, diff->pairs) {
		const struct change *step = &pair->step_time;

		if (pair->outcome == OUTCOME_WORSE &&
		    step->low > tolerance * step->sides[BEFORE].mean)
			return EXIT_WORSE;
	}
	return diff->counts[OUTCOME_UNKNOWN]
		       ? (int)exit_status_of(fail("--fail-if-worse cannot tell; record three steps "
						  "or more of each side, with no hang"))
		       : EXIT_DONE;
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
	struct arguments arguments = { .concealment = CONCEAL_NONE };
	struct session sessions[SIDES] = { 0 };
	struct diff diff = { 0 };
	int err, status;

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
	if (!err && arguments.page)
		err = save_page(&arguments, &diff);
	status = !err && arguments.fails_if_worse ? check(&diff, arguments.tolerance)
						  : (int)exit_status_of(err);
	diff_free(&diff);
	for (int side = 0; side < SIDES; side++)
		session_free(&sessions[side]);
	return status;
}
