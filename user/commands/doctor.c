#include <stdio.h>

#include "user/arguments/recorder.h"
#include "user/arguments/values.h"
#include "user/cli/messages.h"
#include "user/cli/private_files.h"
#include "user/cli/signals.h"
#include "user/cli/streams.h"
#include "user/commands/commands.h"
#include "user/doctor/bundle.h"

struct arguments {
	struct recorder_options recorder;
	const char *bundle;
};

enum {
	OPTION_BUNDLE = 256,
	OPTION_TASK_TIME
};

static const struct argp_option options[] = {
	{ "bundle", OPTION_BUNDLE, "FILE", 0,
	  "also record running jobs for 2 s, and write a file for a bug report", 0 },
	{ "task-time", OPTION_TASK_TIME, "on|off", OPTION_ARG_OPTIONAL,
	  "also try the profiling channels, which are exclusive", 0 },
	{ 0 },
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct arguments *arguments = state->input;

	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = &arguments->recorder;
	else if (key == OPTION_BUNDLE)
		arguments->bundle = option_text("--bundle", text);
	else if (key == OPTION_TASK_TIME)
		arguments->recorder.counters.task_time = option_switch("--task-time", text, state);
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static bool print_checks(const check_list *checks)
{
	size_t gaps = 0;
	bool can_record = true;

	VEC_FOR(check, *checks) {
		printf("%-8s %-20s %s\n", check_result_name(check->result), check->name,
		       check->finding);
		if (check->cost)
			printf("%30scost: %s\n", "", check->cost);
		if (check->remedy)
			printf("%30sfix:  %s\n", "", check->remedy);
		gaps += check->result == CHECK_GAP;
		can_record &= check->result != CHECK_FATAL;
	}
	if (!can_record)
		printf("\nThis host cannot record as it is.\n");
	else
		printf("\nThis host can record, with %zu gap%s.\n", gaps, gaps == 1 ? "" : "s");
	return can_record;
}

static int write_bundle(const struct arguments *arguments, int fd, check_list *checks)
{
	FILE *out = fdopen(fd, "w");

	if (!out)
		return -errno;
	bundle_write(&arguments->recorder, checks, out);
	return ferror(out) | fclose(out) ? -errno : 0;
}

static int cannot_write(const char *path, int err)
{
	return fail("cannot write %s: %s; give --bundle another name", path,
		    private_error_text(err));
}

int command_doctor(int argc, char **argv)
{
	const struct argp argp = {
		.options = options,
		.parser = parse_option,
		.children = (const struct argp_child[]){ { &driver_argp, 0, NULL, 0 }, { 0 } },
		.doc = "Lists what this host supports, what each gap costs and how to mend it.",
	};
	struct arguments arguments = { 0 };
	check_list checks = { 0 };
	int fd, err;

	recorder_options_init(&arguments.recorder);
	parse_arguments(&argp, 0, argc, argv, &arguments);
	fd = arguments.bundle ? private_create_file(arguments.bundle) : 0;
	if (fd < 0)
		return exit_status_of(cannot_write(arguments.bundle, fd));
	signals_catch();
	check_kernel(&checks);
	check_driver(&arguments.recorder, &checks);
	check_counters(&arguments.recorder, &checks);
	err = arguments.bundle ? write_bundle(&arguments, fd, &checks) : 0;
	if (err)
		err = cannot_write(arguments.bundle, err);
	else if (arguments.bundle)
		progress("Wrote %s. It is plain JSON: read it before you send it.",
			 arguments.bundle);
	if (!print_checks(&checks))
		err = ALREADY_TOLD;
	err = stdout_finish("the checks") ?: err;
	checks_free(&checks);
	recorder_options_free(&arguments.recorder);
	async_close_wait();
	return exit_status_of(err);
}
