#include "analysis/report/report.h"

#include <ctype.h>
#include <strings.h>

#include "user/arguments/captures.h"
#include "user/arguments/export.h"
#include "user/arguments/values.h"
#include "user/cli/captures.h"
#include "user/cli/messages.h"
#include "user/cli/streams.h"
#include "user/commands/commands.h"

struct arguments {
	struct capture_arguments captures;
	bool json;
	enum concealment concealment;
	struct report_options report;
};

enum {
	OPTION_JSON = 256,
	OPTION_OP,
	OPTION_RANGE,
	OPTION_BY,
	OPTION_RANKS,
	OPTION_REDACT
};

static const struct argp_option options[] = {
	{ "json", OPTION_JSON, NULL, 0, "print JSON", 0 },
	{ "verbose", 'v', NULL, 0, "print every part of the report", 0 },
	{ "ranks", OPTION_RANKS, "LIST", OPTION_ARG_OPTIONAL,
	  "print these ranks in full, as in 0,4-7 (all)", 0 },
	{ "redact", OPTION_REDACT, "all|none", OPTION_ARG_OPTIONAL,
	  "hide all paths, addresses, hosts and other processes (none)", 0 },
	{ "op", OPTION_OP, "NAME", 0, "look at one operator", 0 },
	{ "range", OPTION_RANGE, "NAME", 0, "say why the slowest range of this name was slow", 0 },
	{ "by", OPTION_BY, "module", 0, "print the tree of the model's modules", 0 },
	{ 0 },
};

static error_t parse_ranks(char *text, struct argp_state *state, interval_list *ranks)
{
	char *next = state->next < state->argc ? state->argv[state->next] : "";
	int err = 0;

	if (!text && (strcasecmp(next, "all") == 0 ||
		      (isdigit((unsigned char)*next) && !next[strspn(next, "0123456789,- \n")])))
		text = state->argv[state->next++];
	if (!text || strcasecmp(text, "all") == 0)
		return -VEC_PUSH(*ranks, (struct interval){ 0, INT64_MAX });
	for (char *item; !err && (item = option_next_item(&text));) {
		int64_t first, last;

		option_range("--ranks", item, &first, &last);
		err = VEC_PUSH(*ranks, (struct interval){ first, last });
	}
	return -err;
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct arguments *arguments = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &arguments->captures;
		return 0;
	case OPTION_JSON:
		arguments->json = true;
		return 0;
	case 'v':
		arguments->report.is_verbose = true;
		return 0;
	case OPTION_RANKS:
		return parse_ranks(text, state, &arguments->report.ranks);
	case OPTION_REDACT:
		arguments->concealment = option_concealment(text, state);
		return 0;
	case OPTION_OP:
		arguments->report.op = text;
		return 0;
	case OPTION_RANGE:
		arguments->report.range = option_text("--range", text);
		return 0;
	case OPTION_BY:
		if (strcasecmp(text, "module") != 0 && strcasecmp(text, "modules") != 0)
			usage_error("--by: '%s' is not valid; give module", text);
		arguments->report.by_module = true;
		return 0;
	case ARGP_KEY_END:
		if (!!arguments->report.op + !!arguments->report.range +
			    arguments->report.by_module >
		    1)
			usage_error("give only one of --op, --range and --by");
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static bool has_operator(const struct session *session, const char *name)
{
	VEC_FOR(findings, session->jobs) {
		VEC_FOR(total, (*findings)->operators) {
			if (strcmp(total->name, name) == 0)
				return true;
		}
		VEC_FOR(each, (*findings)->device.operators) {
			if (strcmp(each->name, name) == 0)
				return true;
		}
	}
	return false;
}

static bool has_range(const struct session *session, const char *name)
{
	VEC_FOR(findings, session->jobs) {
		if (ranges_find(&(*findings)->ranges, name))
			return true;
	}
	return false;
}

static bool has_modules(const struct session *session)
{
	VEC_FOR(findings, session->jobs) {
		if ((*findings)->device.modules.count)
			return true;
	}
	return false;
}

static bool has_rank(const struct session *session, const struct report_options *report)
{
	VEC_FOR(findings, session->jobs) {
		if (report_selects(report, *findings))
			return true;
	}
	return false;
}

int command_report(int argc, char **argv)
{
	static const struct argp_child children[] = { { &capture_argp, 0, NULL, 0 }, { 0 } };
	static const struct argp argp = {
		.options = options,
		.parser = parse_option,
		.children = children,
		.doc = "Prints the verdict of captures. Several, from any hosts, are one "
		       "distributed job.",
	};
	struct arguments arguments = { .concealment = CONCEAL_NONE,
				       .report.colours = stdout_shows_colours() };
	struct session session = { 0 };
	int err;

	parse_arguments(&argp, 0, argc, argv, &arguments);
	err = captures_open(&arguments.captures, &session)
		      ?: session_conceal(&session, arguments.concealment);
	if (!err && arguments.report.ranks.count && !has_rank(&session, &arguments.report))
		err = fail("--ranks: none of these ranks was recorded; `report` without it lists "
			   "them");
	if (!err && arguments.report.op && !has_operator(&session, arguments.report.op))
		err = fail("no operator is called '%s'; `report --json` lists all names",
			   arguments.report.op);
	if (!err && arguments.report.range && !has_range(&session, arguments.report.range))
		err = fail(
			"no whole range is called '%s'; `report --json` lists all under \"ranges\"",
			arguments.report.range);
	if (!err && arguments.report.by_module && !has_modules(&session))
		err = fail("no operator's module is known; record a Python job with "
			   "--with-modules, and see the report's notes");
	if (!err)
		err = (arguments.json ? report_json : report_text)(&session, &arguments.report,
								   stdout);
	if (!err)
		err = stdout_finish("the report");
	VEC_FREE(arguments.report.ranks);
	session_free(&session);
	return exit_status_of(err);
}
