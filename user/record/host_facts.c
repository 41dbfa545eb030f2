/* Stores what a reader on another machine needs to know about this one. */
#include <glob.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "user/process/cpu_counters.h"
#include "user/process/proxy.h"
#include "user/record/state.h"

#define NODE_FOLDER "/sys/devices/system/node/node"
#define LIST_SIZE 8192
#define LONGEST_COUNT sizeof(",18446744073709551615")

static void store_options(struct journal *journal, const struct recorder_options *options)
{
	char name[32];

	if (options->skips_cpu || options->skips_probes)
		journal_property(journal, 0, PROPERTY_NO_SCHEDULER, "1");
	if (options->skips_npu)
		journal_property(journal, 0, PROPERTY_NO_NPU, "1");
	if (options->with_stack)
		journal_property(journal, 0, PROPERTY_WITH_STACK, "1");
	if (!options->plan.skips[GROUP_SHAPES])
		journal_property(journal, 0, PROPERTY_RECORD_SHAPES, "1");
	if (options->with_modules)
		journal_property(journal, 0, PROPERTY_WITH_MODULES, "1");
	if (options->data_process)
		journal_property(journal, 0, PROPERTY_DATA_PROCESS, "1");
	if (options->parallel_strategy)
		journal_property(journal, 0, PROPERTY_PARALLEL_STRATEGY, "1");
	if (options->plan.step.text)
		journal_property(journal, 0, PROPERTY_STEP_PROBE, "%s", options->plan.step.text);
	for (size_t i = 0; i < options->plan.timed_count; i++) {
		snprintf(name, sizeof(name), PROPERTY_PROBE_PREFIX "%zu", i);
		journal_property(journal, 0, name, "%s", options->plan.timed[i].symbol);
	}
}

static void store_nodes(struct journal *journal)
{
	char name[64], cpus[LIST_SIZE];
	glob_t lists;

	if (glob(NODE_FOLDER "[0-9]*/cpulist", 0, NULL, &lists))
		return;
	for (size_t i = 0; i < lists.gl_pathc; i++) {
		const char *path = lists.gl_pathv[i];

		snprintf(name, sizeof(name), PROPERTY_NODE_PREFIX "%lu",
			 strtoul(path + strlen(NODE_FOLDER), NULL, 10));
		if (read_text_file(cpus, sizeof(cpus), "%s", path) > 0)
			journal_property(journal, 0, name, "%.*s", (int)strcspn(cpus, "\n"), cpus);
	}
	globfree(&lists);
}

static void store_counters(struct journal *journal, const char *counter, const char *moment,
			   const struct cpu_counters *counters)
{
	char name[64], list[LIST_SIZE];
	size_t used = 0;

	for (size_t cpu = 0; cpu < counters->cpus && used + LONGEST_COUNT <= sizeof(list); cpu++)
		used += snprintf(list + used, sizeof(list) - used, "%s%" PRIu64, cpu ? "," : "",
				 counters->of_cpu[cpu]);
	snprintf(name, sizeof(name), "%s%s", counter, moment);
	if (used)
		journal_property(journal, 0, name, "%s", list);
}

static void store_cpu_use(struct journal *journal, const char *moment)
{
	FILE *stat = fopen("/proc/stat", "re"), *interrupts = fopen("/proc/interrupts", "re");
	struct cpu_counters idle, busy, irqs;

	if (stat) {
		cpu_ticks_read(stat, &idle, &busy);
		store_counters(journal, PROPERTY_IDLE_TICKS, moment, &idle);
		store_counters(journal, PROPERTY_BUSY_TICKS, moment, &busy);
		fclose(stat);
	}
	if (interrupts) {
		driver_interrupts_read(interrupts, &irqs);
		store_counters(journal, PROPERTY_DRIVER_IRQS, moment, &irqs);
		fclose(interrupts);
	}
}

uint64_t recorder_cpu_ns(void)
{
	return clock_ns(CLOCK_PROCESS_CPUTIME_ID) + proxy_cpu_ns();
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
	store_nodes(journal);
	store_cpu_use(journal, PROPERTY_AT_START);
	recorder->started_cpu_ns = recorder_cpu_ns();
}

void host_facts_end(struct recorder *recorder)
{
	store_cpu_use(&recorder->journal, PROPERTY_AT_END);
	journal_property(&recorder->journal, 0, PROPERTY_RECORDER_CPU, "%.4f",
			 (double)(recorder_cpu_ns() - recorder->started_cpu_ns) /
				 (double)(monotonic_ns() - recorder->started_ns));
}
