/* Stores what a reader on another machine needs to know about this one. */
#include <inttypes.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "user/record/state.h"

static uint64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

static void store_options(struct journal *journal, const struct recorder_options *options)
{
	char name[32];

	if (options->skips_cpu || options->skips_probes)
		journal_property(journal, 0, PROPERTY_NO_SCHEDULER, "1");
	if (options->skips_npu)
		journal_property(journal, 0, PROPERTY_NO_NPU, "1");
	if (options->with_stack)
		journal_property(journal, 0, PROPERTY_WITH_STACK, "1");
	if (options->plan.step.text)
		journal_property(journal, 0, PROPERTY_STEP_PROBE, "%s", options->plan.step.text);
	for (size_t i = 0; i < options->plan.timed_count; i++) {
		snprintf(name, sizeof(name), PROPERTY_PROBE_PREFIX "%zu", i);
		journal_property(journal, 0, name, "%s", options->plan.timed[i].symbol);
	}
}

void host_facts_begin(struct recorder *recorder)
{
	struct journal *journal = &recorder->journal;
	struct utsname system;

	if (uname(&system) == 0) {
		journal_property(journal, 0, PROPERTY_HOST, "%s", system.nodename);
		journal_property(journal, 0, PROPERTY_KERNEL, "%s", system.release);
		journal_property(journal, 0, PROPERTY_MACHINE, "%s", system.machine);
	}
	journal_property(journal, 0, PROPERTY_VERSION, MSPROF_VERSION);
	journal_property(journal, 0, PROPERTY_CPUS, "%ld", sysconf(_SC_NPROCESSORS_ONLN));
	journal_property(journal, 0, PROPERTY_EPOCH_OFFSET, "%" PRId64,
			 (int64_t)(clock_ns(CLOCK_REALTIME) - monotonic_ns()));
	store_options(journal, recorder->options);
	recorder->started_cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
}

void host_facts_end(struct recorder *recorder)
{
	journal_property(&recorder->journal, 0, PROPERTY_RECORDER_CPU, "%.4f",
			 (double)(clock_ns(CLOCK_PROCESS_CPUTIME_ID) - recorder->started_cpu_ns) /
				 (double)(monotonic_ns() - recorder->started_ns));
}
