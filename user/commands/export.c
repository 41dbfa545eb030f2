#include "user/export/export.h"

#include <signal.h>
#include <sys/stat.h>

#include "user/arguments/captures.h"
#include "user/arguments/export.h"
#include "user/arguments/values.h"
#include "user/cli/captures.h"
#include "user/cli/messages.h"
#include "user/commands/commands.h"

struct arguments {
	struct capture_arguments captures;
	struct export_request request;
	const char *output;
};

enum {
	OPTION_FORMAT = 256
};

static const struct argp_option options[] = {
	{ "format", OPTION_FORMAT, "FORMAT[,...]", 0,
	  "ascend, db, html, folded or perfetto (as -o ends, else ascend)", 0 },
	{ "output", 'o', "PATH", 0,
	  "a folder (this one); for one format but ascend also a file; - is stdout", 0 },
	{ "force", 'f', NULL, 0, "replace files that exist", 0 },
	{ 0 },
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct arguments *arguments = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &arguments->captures;
		state->child_inputs[1] = &arguments->request;
		return 0;
	case OPTION_FORMAT:
		arguments->request.formats |= option_formats("--format", text);
		return 0;
	case 'o':
		arguments->output = option_text("--output", text);
		if (strcmp(strrchr(text, '.') ?: "", CAPTURE_SUFFIX) == 0)
			usage_error("--output: %s is a capture's name; give another for the export",
				    text);
		return 0;
	case 'f':
		arguments->request.replaces = true;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

/* So that `-o job.html` does not make a folder of that name. */
static unsigned format_for(const char *output)
{
	const char *suffix = strrchr(output, '.');
	struct stat status;

	if (!suffix || (stat(output, &status) == 0 && S_ISDIR(status.st_mode)))
		return EXPORT_ASCEND;
	return export_format_named(suffix + 1) ?: EXPORT_ASCEND;
}

int command_export(int argc, char **argv)
{
	static const struct argp_child children[] = {
		{ &capture_argp, 0, NULL, 0 },
		{ &export_argp, 0, NULL, 0 },
		{ 0 },
	};
	static const struct argp argp = {
		.options = options,
		.parser = parse_option,
		.children = children,
		.doc = "Writes captures as files for other tools and for people. Several, from any "
		       "hosts, are one distributed job.",
	};
	struct arguments arguments = { .output = "." };
	struct export_request *request = &arguments.request;
	struct session session = { 0 };
	int err;

	parse_arguments(&argp, 0, argc, argv, &arguments);
	request->formats = request->formats ?: format_for(arguments.output);
	request->findings = arguments.captures.findings;
	request->workers = arguments.captures.workers;
	/* A file size limit is then an error like a full disk, which leaves no half file. */
	signal(SIGXFSZ, SIG_IGN);
	err = captures_open(&arguments.captures, &session);
	if (!err)
		err = export_session(&session, arguments.output, request);
	session_free(&session);
	return exit_status_of(err);
}
