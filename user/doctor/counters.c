/* Tries the vendor's counter libraries, in helper processes. */
#include "user/counters/survey.h"
#include "user/doctor/checks.h"

static void add_finding(void *checks, const struct survey_finding *finding)
{
	bool is_channel = strstr(finding->subject, "channel");
	struct check check = { is_channel ? "profiling channel" : "polled counters",
			       finding->works ? CHECK_OK : CHECK_GAP, NULL,
			       is_channel ? "the option that needs this channel gives no counters"
					  : "none if another of the three works; else no "
					    "utilisation, memory or power",
			       is_channel
				       ? "stop other profilers on this device; see docs/counters.md"
				       : "install the vendor's driver, or give --ascend-root" };

	check_add(checks, check, "%s: %s", finding->subject, finding->detail);
}

void check_counters(const struct recorder_options *options, check_list *checks)
{
	int err = counters_survey(options->ascend_root, options->counters.task_time, add_finding,
				  checks);

	if (err)
		check_add(checks,
			  (struct check){ .name = "polled counters", .result = CHECK_UNTRIED },
			  "%s", strerror(-err));
	if (!options->counters.task_time)
		check_add(checks,
			  (struct check){ "profiling channels", CHECK_UNTRIED,
					  .remedy = "add --task-time to try them" },
			  "they are exclusive, so they are opened only when asked for");
}
