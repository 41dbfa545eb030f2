#include <stdio.h>

#include "user/cli/messages.h"
#include "user/cli/recorder_arguments.h"
#include "user/cli/values.h"
#include "user/commands/commands.h"
#include "user/doctor/checks.h"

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

int command_doctor(int argc, char **argv)
{
	const struct argp argp = {
		.children = (const struct argp_child[]){ { &driver_arguments, 0, NULL, 0 }, { 0 } },
		.doc = "Lists what this host supports, what each gap costs and how to mend it.",
	};
	struct recorder_options options;
	check_list checks = { 0 };
	bool can_record;

	recorder_options_init(&options);
	parse_arguments(&argp, 0, argc, argv, &options);
	check_kernel(&checks);
	check_driver(&options, &checks);
	can_record = print_checks(&checks);
	checks_free(&checks);
	recorder_options_free(&options);
	closer_wait();
	return can_record ? EXIT_DONE : EXIT_FAILED;
}
