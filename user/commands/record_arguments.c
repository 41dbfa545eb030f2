#include "user/commands/record_arguments.h"

#include <math.h>
#include <time.h>
#include <unistd.h>

#include "analysis/support/text.h"
#include "user/arguments/delivery.h"
#include "user/arguments/msprof.h"
#include "user/arguments/recorder.h"
#include "user/arguments/values.h"
#include "user/cli/messages.h"
#include "user/cli/streams.h"

#define DEFAULT_IDLE_TIMEOUT_NS (30 * NS_PER_S)
#define FURTHEST_START_S 86400
#define DEFAULT_STEP_TIMEOUT_NS (600 * NS_PER_S)

enum {
	OPTION_APPLICATION = 256,
	OPTION_DELAY,
	OPTION_START_AT,
	OPTION_DURATION,
	OPTION_IDLE_TIMEOUT,
	OPTION_STEP_OP,
	OPTION_FIRST_STEP,
	OPTION_STEP_TIMEOUT,
	/* The schedule. */
	OPTION_ACTIVE,
	OPTION_SKIP_FIRST,
	OPTION_WAIT,
	OPTION_WARMUP,
	OPTION_REPEAT,
	OPTION_SKIP_FIRST_WAIT,
};

static const struct argp_option options[] = {
	{ "application", OPTION_APPLICATION, "CMD", 0, "start this shell command and record it",
	  1 },
	{ "output", 'o', "PATH", 0, "the capture, or a folder for it (a new file here)", 1 },
	{ "force", 'f', NULL, 0, "replace the capture and its exports if they exist", 1 },
	{ "verbose", 'v', NULL, 0, "print every part of the report", 1 },
	{ NULL, 0, NULL, 0, "When to record:", 3 },
	{ "active", OPTION_ACTIVE, "N", 0,
	  "keep N steps in each cycle; with no schedule, all is kept", 0 },
	{ "skip-first", OPTION_SKIP_FIRST, "N", 0, "skip N steps before the first cycle", 0 },
	{ "wait", OPTION_WAIT, "N", 0, "skip N steps at the start of each cycle", 0 },
	{ "warmup", OPTION_WARMUP, "N", 0, "then skip N more, as the vendor's profilers do", 0 },
	{ "repeat", OPTION_REPEAT, "N", 0, "run N cycles; 0 is endless (1)", 0 },
	{ "skip-first-wait", OPTION_SKIP_FIRST_WAIT, "0|1", OPTION_ARG_OPTIONAL,
	  "leave out the first cycle's --wait", 0 },
	{ "delay", OPTION_DELAY, "SECONDS", 0, "wait this long before attaching", 0 },
	{ "start-at", OPTION_START_AT, "TIME", 0,
	  "attach then, as `date +%s` counts; the same on all hosts", 0 },
	{ "duration", OPTION_DURATION, "SECONDS", 0, "stop after this long", 0 },
	{ "idle-timeout", OPTION_IDLE_TIMEOUT, "SECONDS", 0,
	  "stop when no job has worked for this long; 0 is never (30)", 0 },
	{ NULL, 0, NULL, 0, "Steps:", 4 },
	{ "step-op", OPTION_STEP_OP, "NAME", 0, "the operator that ends each step", 0 },
	{ "first-step", OPTION_FIRST_STEP, "N", 0, "the number of the first whole step (0)", 0 },
	{ "step-timeout", OPTION_STEP_TIMEOUT, "SECONDS", 0,
	  "with a schedule, wait at most this long for a step (600)", 0 },
	{ 0 },
};

static void parse_schedule(int key, const char *text, struct argp_state *state,
			   struct schedule *schedule)
{
	const char *next = state->next < state->argc ? state->argv[state->next] : "";

	switch (key) {
	case OPTION_ACTIVE:
		schedule->active = option_integer("--active", text, 1, INT32_MAX);
		break;
	case OPTION_SKIP_FIRST:
		schedule->skip_first = option_integer("--skip-first", text, 0, INT32_MAX);
		break;
	case OPTION_WAIT:
		schedule->wait = option_integer("--wait", text, 0, INT32_MAX);
		break;
	case OPTION_WARMUP:
		schedule->warmup = option_integer("--warmup", text, 0, INT32_MAX);
		break;
	case OPTION_REPEAT:
		schedule->repeat = option_integer("--repeat", text, 0, INT32_MAX);
		break;
	default:
		/* The vendor's takes a number, so one that follows is no command. */
		if (!text && *next && !next[strspn(next, "0123456789")])
			text = state->argv[state->next++];
		schedule->skip_first_wait =
			!text || option_integer("--skip-first-wait", text, INT32_MIN, INT32_MAX);
	}
}

static uint64_t positive_duration(const char *option, const char *text)
{
	uint64_t ns = option_duration(option, text, NS_PER_S);

	if (!ns)
		usage_error("%s: '%s' is not valid; give more than 0 seconds", option, text);
	return ns;
}

static void parse_start(const char *text, struct record_arguments *arguments)
{
	struct timespec now;
	char *end;
	double ahead_s = strtod(text + (*text == '@'), &end);

	clock_gettime(CLOCK_REALTIME, &now);
	ahead_s -= (double)now.tv_sec + (double)now.tv_nsec / NS_PER_S;
	if (*end || !(fabs(ahead_s) <= FURTHEST_START_S))
		usage_error("--start-at: '%s' is no time within a day of now; give one such as "
			    "$(date +%%s -d +10sec)",
			    text);
	if (ahead_s <= 0) {
		warn_user("--start-at passed %s ago on this host, so recording starts now. Give a "
			  "later time, and check that the hosts' clocks agree.",
			  duration_words(-ahead_s * NS_PER_S).text);
		return;
	}
	arguments->delay_ns = (uint64_t)(ahead_s * NS_PER_S) + 1;
	arguments->start_ns = monotonic_ns() + arguments->delay_ns;
}

/* Unlike Debian's sh, bash becomes a simple command, which so inherits the probes made ready. */
static char *shell(void)
{
	return access("/bin/bash", X_OK) == 0 ? "/bin/bash" : "/bin/sh";
}

static void check(struct record_arguments *arguments)
{
	const struct targets *targets = &arguments->recorder.targets;
	int ways = (targets->pids.count > 0) + (targets->all || targets->cgroup) +
		   (arguments->command != NULL);
	const char *word = arguments->command ? arguments->command[0] : NULL;

	if (!ways && !targets->devices_only)
		usage_error("record needs a job: give -p PID, -a, --cgroup PATH or -- COMMAND");
	if (word && *word && !word[strspn(word, "0123456789")] && ways == 1)
		usage_error("'%s' is no command; to record a running job, give -p %s", word, word);
	if (ways > 1 && word && arguments->command != arguments->shell_command)
		usage_error("'%s' belongs to no option, so it would be a command to start; give "
			    "only one of -p PID[,PID], -a, --cgroup and a command",
			    word);
	if (ways > 1)
		usage_error("give only one of -p, -a, --cgroup and a command");
	if (arguments->output && strcmp(arguments->output, "-") == 0)
		usage_error("--output: a capture cannot go to stdout; give a file or a folder");
	if (arguments->has_schedule && !arguments->filter.schedule.active)
		usage_error("a schedule needs --active N, the number of steps to keep");
	if (arguments->filter.step_op && arguments->recorder.plan.step.text)
		usage_error("give only one of --step-op and --step-probe");
	if (arguments->filter.step_op && arguments->recorder.plan.skips[GROUP_SENDS])
		usage_error("--step-op needs the send probe; leave out --no-send-probe");
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct record_arguments *arguments = state->input;

	if (key >= OPTION_ACTIVE && key <= OPTION_SKIP_FIRST_WAIT) {
		arguments->has_schedule = true;
		parse_schedule(key, text, state, &arguments->filter.schedule);
		return 0;
	}
	switch (key) {
	case ARGP_KEY_INIT:
		for (int i = 0; i < 3; i++)
			state->child_inputs[i] = &arguments->recorder;
		state->child_inputs[3] = &arguments->delivery;
		state->child_inputs[4] = arguments;
		break;
	case 'o':
		arguments->output = option_text("--output", text);
		break;
	case 'f':
		arguments->replaces = arguments->delivery.request.replaces = true;
		break;
	case OPTION_APPLICATION:
		option_text("--application", text);
		memcpy(arguments->shell_command, (char *[]){ shell(), "-c", text, NULL },
		       sizeof(arguments->shell_command));
		arguments->command = arguments->shell_command;
		break;
	case OPTION_DELAY:
		arguments->delay_ns = option_duration("--delay", text, NS_PER_S);
		break;
	case OPTION_START_AT:
		parse_start(text, arguments);
		break;
	case 'v':
		arguments->report.is_verbose = true;
		break;
	case OPTION_DURATION:
		arguments->duration_ns = positive_duration("--duration", text);
		break;
	case OPTION_IDLE_TIMEOUT:
		arguments->has_idle_timeout = true;
		arguments->idle_timeout_ns = option_duration("--idle-timeout", text, NS_PER_S);
		break;
	case OPTION_STEP_OP:
		arguments->filter.step_op = arguments->recorder.step_op =
			option_text("--step-op", text);
		break;
	case OPTION_FIRST_STEP:
		arguments->filter.first_step =
			option_integer("--first-step", text, 0, INT32_MAX - 1);
		break;
	case OPTION_STEP_TIMEOUT:
		arguments->filter.step_timeout_ns = positive_duration("--step-timeout", text);
		break;
	case ARGP_KEY_ARG:
		if (arguments->command)
			usage_error("'%s' follows --application; put the whole command in quotes",
				    text);
		arguments->command = state->argv + state->next - 1;
		state->next = state->argc;
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

void record_arguments_parse(int argc, char **argv, struct record_arguments *arguments)
{
	const struct argp_child children[] = {
		{ &target_argp, 0, "Which jobs:", 2 },
		{ &probe_argp, 0, "What to observe:", 5 },
		{ &driver_argp, 0, "The driver:", 9 },
		{ &delivery_argp, 0, "Exports and metadata:", 8 },
		{ &msprof_argp, 0, NULL, 0 },
		{ 0 },
	};
	const struct argp argp = {
		.options = options,
		.parser = parse_option,
		.children = children,
		.args_doc = "[-- COMMAND [ARGUMENT...]]",
		.doc = "Records NPU jobs to a capture, then prints the report. Needs root.",
	};

	*arguments = (struct record_arguments){
		.filter = { .schedule.repeat = 1, .step_timeout_ns = DEFAULT_STEP_TIMEOUT_NS },
		.idle_timeout_ns = DEFAULT_IDLE_TIMEOUT_NS,
		.report.colours = stdout_shows_colours(),
	};
	recorder_options_init(&arguments->recorder);
	parse_arguments(&argp, ARGP_IN_ORDER, argc, argv, arguments);
	check(arguments);
}

void record_arguments_free(struct record_arguments *arguments)
{
	recorder_options_free(&arguments->recorder);
	user_metadata_free(&arguments->delivery.metadata);
}
