#include <stdio.h>
#include <string.h>

#include "user/arguments/msprof.h"
#include "user/cli/invoker.h"
#include "user/cli/messages.h"
#include "user/cli/relay.h"
#include "user/cli/streams.h"
#include "user/commands/commands.h"
#include "user/counters/service.h"

static const struct {
	const char *name, *summary;
	int (*run)(int argc, char **argv);
} commands[] = {
	{ "record", "attach to NPU jobs or start one, write a capture and print the verdict",
	  command_record },
	{ "report", "print the verdict of captures", command_report },
	{ "export", "write files for Ascend's tools, Perfetto, SQLite or a browser",
	  command_export },
	{ "diff", "say whether a change helped", command_diff },
	{ "top", "show jobs and devices live", command_top },
	{ "watch", "stay resident, and capture a job when it starves or hangs", command_watch },
	{ "doctor", "list what this host supports, and how to mend each gap", command_doctor },
};

const char *argp_program_version = "msprof-bpf " MSPROF_VERSION;

static void print_help(FILE *out)
{
	fprintf(out,
		"Usage: msprof-bpf COMMAND [OPTION...]\n"
		"Says whether an Ascend NPU is waiting for the host, for how long, and why.\n\n");
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(out, "  %-8s %s\n", commands[i].name, commands[i].summary);
	fprintf(out, "\nStart with: sudo msprof-bpf record -p PID --active 1\n"
		     "`msprof-bpf COMMAND --help` lists a command's options.\n");
}

int main(int argc, char **argv)
{
	streams_fill_closed();
	reserve_descriptors();
	invoker_find_environment(argc, argv);
	if (argc < 2) {
		print_help(stderr);
		return EXIT_USAGE;
	}
	if (argc > 2 && strcmp(argv[1], "help") == 0) {
		argv[1] = argv[2];
		argv[2] = "--help";
	} else if (argc > 2 && strcmp(argv[2], "-h") == 0) {
		argv[2] = "--help";
	}
	if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 ||
	    strcmp(argv[1], "help") == 0) {
		print_help(stdout);
		return EXIT_DONE;
	}
	if (strcmp(argv[1], "--version") == 0 || strcmp(argv[1], "-V") == 0) {
		puts(argp_program_version);
		return EXIT_DONE;
	}
	if (strcmp(argv[1], HELPER_COMMAND) == 0)
		return service_main();
	if (strncmp(argv[1], "--", 2) == 0 && strchr(argv[1], '='))
		msprof_translate(&argc, &argv);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (strcmp(argv[1], commands[i].name) == 0)
			return relay_finish(commands[i].run(argc - 1, argv + 1));
	}
	usage_error("'%s' is not a command; `msprof-bpf --help` lists them", argv[1]);
}
