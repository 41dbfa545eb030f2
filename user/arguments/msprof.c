#include "user/arguments/msprof.h"

#include <stdio.h>
#include <strings.h>

#include "analysis/support/text.h"
#include "user/arguments/values.h"
#include "user/cli/messages.h"
#include "user/commands/record_arguments.h"

#define IN_THE_JOB "only the runtime inside the job can set that up"
#define NOT_READ "that is not recorded"

/* X(name, why `on` is not honoured, why `off` is not). NULL: it is. */
#define SWITCHES(X)                                                                                \
	X("ascendcl", NULL, "syncs, copies and allocations are always timed")                      \
	X("runtime-api", NULL, "syncs, copies and allocations are always timed")                   \
	X("msproftx", NULL, "marks are always kept")                                               \
	X("hccl", NULL, "collectives are always kept")                                             \
	X("dynamic", "there is no prompt; recording starts at once, and Ctrl-C stops it", NULL)    \
	X("aicpu", IN_THE_JOB, NULL)                                                               \
	X("task-memory", IN_THE_JOB, NULL)                                                         \
	X("model-execution", IN_THE_JOB, NULL)                                                     \
	X("instr-profiling", IN_THE_JOB, NULL)                                                     \
	X("dvpp-profiling", NOT_READ, NULL)                                                        \
	X("sys-profiling", NOT_READ, NULL)                                                         \
	X("sys-pid-profiling", NOT_READ, NULL)                                                     \
	X("sys-cpu-profiling", NOT_READ, NULL)

enum {
	OPTION_TYPE = 256,
	OPTION_SYS_PERIOD,
	OPTION_HOST_SYS_PID,
	OPTION_STORAGE_LIMIT,
	OPTION_SWITCH, /* and one more for each of SWITCHES */
};

#define SWITCH_ROW(name, on, off) { "--" name, { off, on } },
#define SWITCH_OPTION(name, on, off)                                                               \
	{                                                                                          \
		name,	  OPTION_SWITCH + __COUNTER__,                                             \
		"on|off", OPTION_ARG_OPTIONAL | OPTION_HIDDEN,                                     \
		NULL,	  0                                                                        \
	},

static const struct {
	const char *option, *refusals[2];
} switches[] = { SWITCHES(SWITCH_ROW) };

static unsigned parse_type(const char *text)
{
	if (strcasecmp(text, "text") != 0 && strcasecmp(text, "db") != 0)
		usage_error("--type: '%s' is not valid; give text or db", text);
	return strcasecmp(text, "db") == 0 ? EXPORT_DB : EXPORT_ASCEND;
}

static void parse_switch(size_t index, const char *text, struct argp_state *state)
{
	bool is_on = option_switch(switches[index].option, text, state);

	if (switches[index].refusals[is_on])
		warn_user("%s=%s has no effect: %s.", switches[index].option, is_on ? "on" : "off",
			  switches[index].refusals[is_on]);
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct record_arguments *arguments = state->input;
	pid_t pid;

	switch (key) {
	case OPTION_TYPE:
		arguments->delivery.request.formats |= parse_type(text);
		return 0;
	case OPTION_SYS_PERIOD:
		arguments->system_period_ns =
			option_seconds("--sys-period", text, 0.001, UINT32_MAX);
		return 0;
	case OPTION_HOST_SYS_PID:
		pid = (pid_t)option_integer("--host-sys-pid", text, 1, INT32_MAX);
		return pid_list_has(&arguments->recorder.targets.pids, pid)
			       ? 0
			       : -VEC_PUSH(arguments->recorder.targets.pids, pid);
	case OPTION_STORAGE_LIMIT:
		warn_user("--storage-limit has no effect: a schedule or --duration bounds a "
			  "capture.");
		return 0;
	case ARGP_KEY_END:
		/* As with msprof, a program runs to its end. */
		if (!arguments->command && !arguments->duration_ns)
			arguments->duration_ns = arguments->system_period_ns;
		return 0;
	default:
		if (key < OPTION_SWITCH || key >= OPTION_SWITCH + (int)ARRAY_SIZE(switches))
			return ARGP_ERR_UNKNOWN;
		parse_switch(key - OPTION_SWITCH, text, state);
		return 0;
	}
}

const struct argp msprof_argp = {
	.options =
		(const struct argp_option[]){
			{ "type", OPTION_TYPE, "text|db", OPTION_HIDDEN, NULL, 0 },
			{ "sys-period", OPTION_SYS_PERIOD, "SECONDS", OPTION_HIDDEN, NULL, 0 },
			{ "host-sys-pid", OPTION_HOST_SYS_PID, "PID", OPTION_HIDDEN, NULL, 0 },
			{ "storage-limit", OPTION_STORAGE_LIMIT, "SIZE", OPTION_HIDDEN, NULL, 0 },
			SWITCHES(SWITCH_OPTION){ 0 },
		},
	.parser = parse_option,
};

typedef VEC(char *) word_list;

static void add(word_list *words, const char *first, const char *second)
{
	char *word = NULL;

	if ((first && asprintf(&word, "%s%s", first, second) < 0) || VEC_PUSH(*words, word))
		exit(exit_status_of(-ENOMEM));
}

/* Of the last --name=value before the program, or NULL. */
static const char *value_of(char **argv, const char *start)
{
	const char *value = NULL;

	for (argv++; *argv && text_starts_with(*argv, "--") && argv[0][2]; argv++)
		value = text_starts_with(*argv, start) ? *argv + strlen(start) : value;
	return value;
}

static bool is_on(char **argv, const char *start)
{
	return strcasecmp(value_of(argv, start) ?: "", "on") == 0;
}

static bool is_about_files(const char *word)
{
	static const char *const starts[] = {
		"--parse=", "--export=on", "--export=off", "--query=",	      "--analyze=",
		"--clear=", "--output=",   "--model-id=",  "--iteration-id=", "--summary-format="
	};

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
		if (text_starts_with(word, starts[i]))
			return true;
	}
	return false;
}

static void translate_reading(char **argv, bool exports, word_list *words)
{
	const char *folder = value_of(argv, "--output="), *step = value_of(argv, "--iteration-id=");
	const char *type = value_of(argv, "--type=");
	bool is_json = strcasecmp(value_of(argv, "--summary-format=") ?: "", "json") == 0;
	char number[24];

	if (!folder)
		usage_error("--output=FOLDER must say where the captures are");
	add(words, exports ? "export" : "report", "");
	if (exports) {
		add(words, "--format=", type && parse_type(type) == EXPORT_DB ? "db" : "ascend");
		add(words, "--output=", folder);
	}
	if (is_json && exports)
		warn_user("--summary-format=json has no effect: the tables are CSV, and --query=on "
			  "gives JSON.");
	else if (is_json)
		add(words, "--json", "");
	if (step) {
		/* msprof counts from 1. */
		snprintf(number, sizeof(number), "%d",
			 (int)option_integer("--iteration-id", step, 1, INT32_MAX) - 1);
		add(words, "--steps=", number);
	}
	for (argv++; *argv; argv++) {
		if (!is_about_files(*argv) && !text_starts_with(*argv, "--type="))
			add(words, *argv, "");
	}
	add(words, "--", "");
	add(words, folder, "");
}

/* msprof's output is always a folder, into which it exports when it is done. */
static void translate_recording(char **argv, word_list *words)
{
	const char *folder = value_of(argv, "--output=");
	char **word = argv + 1;

	add(words, "record", "");
	if (!value_of(argv, "--type="))
		add(words, "--type=text", "");
	for (; *word && text_starts_with(*word, "--") && word[0][2]; word++) {
		if (folder && *folder && *word + strlen("--output=") == folder)
			add(words, *word, "/");
		else if (!is_about_files(*word) || strcmp(*word, "--output=") == 0)
			add(words, *word, "");
	}
	for (; *word; word++)
		add(words, *word, "");
}

void msprof_translate(int *argc, char ***argv)
{
	static word_list words;
	bool exports = is_on(*argv, "--export=") || is_on(*argv, "--parse=");

	add(&words, **argv, "");
	if (exports || is_on(*argv, "--query=") || is_on(*argv, "--analyze="))
		translate_reading(*argv, exports, &words);
	else
		translate_recording(*argv, &words);
	*argc = (int)words.count;
	add(&words, NULL, NULL);
	*argv = words.items;
}
