#include "user/record/job_scan.h"

#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "analysis/support/text.h"
#include "analysis/trace/trace.h"
#include "hal/live/queue_files.h"
#include "user/process/environment.h"
#include "user/process/proxy.h"
#include "user/record/cgroup_members.h"

/* Searching may take 0.25% of a core, unless a new job would then be missed for too long. */
#define REST_FACTOR 400
#define LONGEST_REST_NS (10 * NS_PER_S)
#define MAX_ANCESTORS 64

/* `recorder.strangers` holds each one's library_size(), and under this key when to search again. */
#define NEXT_SEARCH 0
#define NO_LIBRARIES UINT64_MAX

static bool maps_any(const struct maps *maps, const char *const *libraries)
{
	for (; *libraries; libraries++) {
		VEC_FOR(mapping, maps->mappings) {
			if (mapping_is(mapping, *libraries))
				return true;
		}
	}
	return false;
}

static bool has_tool_name(pid_t pid)
{
	static const char *const tools[] = {
		"npu-smi",   "msprof-bpf", "msprof.bin",    "npu-exporter",
		"hccn_tool", "ascend-dmi", "device-plugin",
	};
	struct process_status status;

	if (process_status_read(pid, &status))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(tools); i++) {
		if (text_starts_with(status.name, tools[i]))
			return true;
	}
	return false;
}

bool job_scan_may_be_job(const struct maps *maps)
{
	static const char *const hal[] = { HAL_LIBRARY, NULL };
	static const char *const runtime[] = { "libruntime.so", RUNTIME_950_LIBRARY, NULL };
	static const char *const management[] = { "libdcmi.so", "libdrvdsmi_host.so", NULL };

	return maps_any(maps, hal) && (maps_any(maps, runtime) || !maps_any(maps, management)) &&
	       !has_tool_name(maps->pid);
}

static bool has_selected_rank(const struct targets *targets, const struct maps *maps)
{
	struct identity identity = { 0 };

	if (!targets->ranks.count)
		return true;
	identity.environ_at = environment_locate(maps);
	identity_read(&identity, maps->pid, NULL);
	return pid_list_has(&targets->ranks, identity.rank);
}

bool job_scan_is_barred(pid_t pid)
{
	char path[64], target[1];

	snprintf(path, sizeof(path), "/proc/%d/exe", process_proc_id(pid));
	return readlink(path, target, sizeof(target)) < 0 && errno == EACCES;
}

static bool is_head(struct recorder *recorder, pid_t pid)
{
	const struct process *process = process_find(recorder, pid);

	return process && process->is_head && !process->gone_ns;
}

/* With -p, those under the named processes; else all but our own. */
static bool is_in_reach(struct recorder *recorder, pid_t pid)
{
	bool has_heads = recorder->options->targets.pids.count;
	struct process_status status;

	for (int i = 0; i < MAX_ANCESTORS && process_status_read(pid, &status) == 0; i++) {
		if (has_heads ? is_head(recorder, pid) : pid == getpid())
			return has_heads;
		pid = status.parent;
	}
	return !has_heads;
}

static bool is_known(struct recorder *recorder, pid_t pid)
{
	const struct process *process = process_find(recorder, pid);

	return process && !process->gone_ns && (process->has_hal || process->is_job);
}

/* Returns 1, 0, or -ETIMEDOUT if its maps cannot be read now. */
static int check_new_job(struct recorder *recorder, pid_t pid)
{
	struct maps maps;
	bool is_job;
	int err;

	if (!is_in_reach(recorder, pid))
		return 0;
	err = maps_read(pid, &maps);
	if (err == -ETIMEDOUT)
		return recorder->options->targets.ranks.count ? 0 : err;
	if (!err) {
		is_job = job_scan_may_be_job(&maps) &&
			 has_selected_rank(&recorder->options->targets, &maps);
		maps_free(&maps);
		if (!is_job || !job_scan_is_barred(pid))
			return is_job;
	}
	if (job_scan_is_barred(pid))
		journal_warning(&recorder->journal, 0,
				"Jobs whose libraries cannot be opened are left out: " PTRACE_REMEDY
				".");
	return 0;
}

struct owners {
	struct recorder *recorder;
	pid_list unknown;
};

static int take_owner(void *context, int pid, int device)
{
	struct owners *owners = context;

	(void)device;
	if (is_known(owners->recorder, pid) || pid_list_has(&owners->unknown, pid))
		return 0;
	return VEC_PUSH(owners->unknown, pid);
}

/* Returns -ENOENT where the driver has no such list. */
static int search_owners(struct recorder *recorder, pid_list *found)
{
	const char *cgroup = recorder->options->targets.cgroup;
	struct owners owners = { .recorder = recorder };
	int err = queue_owners_list(recorder->options->driver_procfs, 0, take_owner, &owners);
	pid_list members = { 0 };

	if (!err && cgroup && owners.unknown.count)
		err = cgroup_members_list(cgroup, &members);
	/* That it owns queues is proof enough where its maps cannot be read. */
	VEC_FOR(pid, owners.unknown) {
		if (!err && (!cgroup || pid_list_has(&members, *pid)) &&
		    check_new_job(recorder, *pid))
			err = VEC_PUSH(*found, *pid);
	}
	VEC_FREE(owners.unknown);
	VEC_FREE(members);
	return err == -ENOTDIR ? -ENOENT : err;
}

/* It changes when a library is loaded, and unlike the maps it is read without a lock or a walk. */
static uint64_t library_size(pid_t pid)
{
	char text[4096];
	const char *line;

	read_text_file(text, sizeof(text), "/proc/%d/status", pid);
	if (strstr(text, "\nState:\tZ"))
		read_text_file(text, sizeof(text), "/proc/%d/status", process_proc_id(pid));
	line = strstr(text, "\nVmLib:");
	if (line)
		return strtoull(line + strlen("\nVmLib:"), NULL, 10) + 1;
	/* A kernel thread or a zombie; or a list of groups so long that it hides the line. */
	return strlen(text) < sizeof(text) - 1 ? NO_LIBRARIES : monotonic_ns();
}

static int search_maps(struct recorder *recorder, pid_list *found)
{
	const char *cgroup = recorder->options->targets.cgroup;
	struct map strangers = { 0 };
	pid_list all = { 0 };
	int err = cgroup ? cgroup_members_list(cgroup, &all) : list_numbers(&all, "/proc");

	VEC_FOR(pid, all) {
		uint64_t before = map_get(&recorder->strangers, *pid), size;
		int is_job = 0;

		if (err || *pid <= 0 || is_known(recorder, *pid))
			continue;
		size = before == NO_LIBRARIES ? before : library_size(*pid);
		if (size != before && size != NO_LIBRARIES)
			is_job = check_new_job(recorder, *pid);
		if (is_job > 0)
			err = VEC_PUSH(*found, *pid);
		if (!err && is_job >= 0)
			err = map_set(&strangers, *pid, size);
	}
	/* Those that have gone are thereby forgotten. */
	map_free(&recorder->strangers);
	recorder->strangers = strangers;
	VEC_FREE(all);
	return err;
}

static uint64_t used_cpu_ns(void)
{
	return clock_ns(CLOCK_THREAD_CPUTIME_ID) + proxy_cpu_ns();
}

int job_scan_run(struct recorder *recorder, pid_list *found)
{
	uint64_t now_ns = monotonic_ns(), cpu_ns = used_cpu_ns(), rest_ns;
	bool probes_follow = recorder->programs && recorder->options->targets.pids.count;
	int err;

	if (now_ns < map_get(&recorder->strangers, NEXT_SEARCH))
		return 0;
	err = search_owners(recorder, found);
	if (err == -ENOENT && !probes_follow)
		err = search_maps(recorder, found);
	else if (err && err != -ENOENT && err != -ENOMEM)
		journal_warning(&recorder->journal, 0,
				"%s/trs_core cannot be listed (%s), so new jobs may be missed. "
				"Check --driver-procfs and the driver.",
				recorder->options->driver_procfs, strerror(-err));
	if (err == -ENOMEM)
		return err;
	/* Ranks start together, so after one the next is not far. */
	rest_ns = found->count ? 0 : MIN((used_cpu_ns() - cpu_ns) * REST_FACTOR, LONGEST_REST_NS);
	return map_set(&recorder->strangers, NEXT_SEARCH, now_ns + rest_ns);
}
