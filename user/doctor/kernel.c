/* Tries each kernel feature, since version numbers say little on a vendor's kernel. */
#include <sys/utsname.h>
#include <unistd.h>

#include "user/cli/messages.h"
#include "user/doctor/checks.h"
#include "user/probes/trap_cost.h"
#include "user/process/cgroups.h"

/* At 20,000 launches a second. */
#define TYPICAL_LAUNCH_NS 50000.0

static void check_uprobes(const struct programs *programs, check_list *checks)
{
	struct check check = { "uprobes", CHECK_GAP, NULL,
			       "only sends made by ioctl and the queues' counters are seen: no "
			       "steps, operators or syncs",
			       "use a kernel with CONFIG_UPROBE_EVENTS" };
	struct trap_cost cost;
	int err = trap_cost_measure(programs, &cost);

	if (err) {
		check_add(checks, check, "refused: %s", strerror(-err));
		return;
	}
	check.result = CHECK_OK;
	check_add(checks, check,
		  "a hit takes %.2f us, or %.2f us if single-stepped; %.1f%% of a job at 20,000 "
		  "launches/s",
		  cost.emulated_ns / 1e3, cost.stepped_ns / 1e3,
		  100 * cost.emulated_ns / TYPICAL_LAUNCH_NS);
	check = (struct check){
		"uprobe links", kernel_has_uprobe_links() ? CHECK_OK : CHECK_GAP, NULL,
		"probes are removed one by one, so `record` exits a little after its report",
		"nothing needs doing; Linux 6.10 has them"
	};
	check_add(checks, check, check.result ? "absent" : "present");
}

static void check_buffers(const struct programs *programs, check_list *checks)
{
	bool has_rings = programs_buffers(programs).kind == BUFFERS_RING;

	check_add(checks,
		  (struct check){ "ring buffers", has_rings ? CHECK_OK : CHECK_GAP, NULL,
				  "events go through perf buffers, which cost a job a little more",
				  "nothing needs doing; Linux 5.8 has them" },
		  has_rings ? "present" : "absent");
}

static void check_user_reads(const struct programs *programs, check_list *checks)
{
	bool works = programs_read_user_memory(programs);

	check_add(checks,
		  (struct check){
			  "user memory", works ? CHECK_OK : CHECK_GAP, NULL,
			  "sends come from copies of the stack, which cost more; Python is polled; "
			  "most marks have no text, and a 310P's tasks no type",
			  "nothing needs doing; Linux 5.5 can read it on every CPU" },
		  works ? "the probes can read it" : "the probes cannot read it");
}

static void check_sampling(struct programs *programs, check_list *checks)
{
	int err = programs_sample_cpus_of(programs, getpid());
	char symbols[64];
	bool hidden;

	check_add(
		checks,
		(struct check){
			"CPU sampling", err ? CHECK_GAP : CHECK_OK, NULL,
			"page faults, Python's collector and hot functions all count as host_code",
			"allow perf_event_open: see kernel.perf_event_paranoid and the container's "
			"seccomp profile" },
		"%s", err ? strerror(-err) : "works");
	read_text_file(symbols, sizeof(symbols), "/proc/sys/kernel/kptr_restrict");
	hidden = symbols[0] == '2' || access("/proc/kallsyms", R_OK);
	check_add(checks,
		  (struct check){ "kernel symbols", hidden ? CHECK_GAP : CHECK_OK, NULL,
				  "page faults and reclaim count as host_code",
				  "sysctl kernel.kptr_restrict=1" },
		  hidden ? "hidden" : "readable");
}

static void check_tracing(check_list *checks)
{
	struct check check = { "privileges", CHECK_FATAL, NULL,
			       "nothing can be recorded; `report`, `export` and `diff` still work",
			       NULL };
	struct programs *programs = NULL;
	char failure[1024] = "";
	int err;

	failures_to(failure, sizeof(failure));
	err = programs_check_privileges();
	if (!err) {
		check_add(checks, (struct check){ .name = check.name },
			  "root, in the host's PID namespace");
		check.name = "BPF and tracepoints";
		err = programs_start(
			&(struct programs_options){ .scheduler = true, .most_threads = 1 },
			&programs);
	}
	failures_to(NULL, 0);
	if (err) {
		check_add(checks, check, "%s", failure[0] ? failure : strerror(-err));
		return;
	}
	check_add(checks, (struct check){ .name = check.name },
		  "all programs load and attach; no BTF or headers are needed");
	check_uprobes(programs, checks);
	check_buffers(programs, checks);
	check_user_reads(programs, checks);
	check_sampling(programs, checks);
	programs_free(programs);
}

void check_kernel(check_list *checks)
{
	bool has_cgroups = access("/sys/fs/cgroup/cgroup.controllers", R_OK) == 0 ||
			   access("/sys/fs/cgroup/cpu/cpu.stat", R_OK) == 0;
	struct utsname system = { 0 };

	uname(&system);
	check_add(checks, (struct check){ .name = "kernel" },
		  "Linux %s on %s, %ld CPUs, %ldK pages", system.release, system.machine,
		  sysconf(_SC_NPROCESSORS_ONLN), sysconf(_SC_PAGESIZE) >> 10);
	check_tracing(checks);
	check_add(checks,
		  (struct check){ "CPU cgroups", has_cgroups ? CHECK_OK : CHECK_GAP, NULL,
				  "a CPU quota's throttling counts as preempted or unknown",
				  "mount the host's /sys/fs/cgroup here" },
		  has_cgroups ? "readable" : "not under /sys/fs/cgroup");
}
