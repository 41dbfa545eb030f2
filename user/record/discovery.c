#include <limits.h>
#include <stdio.h>

#include "user/cli/messages.h"
#include "user/record/cgroup_members.h"
#include "user/record/job_scan.h"

static bool may_map_hal(pid_t pid)
{
	struct maps maps;
	bool found = false;
	int err = maps_read(pid, &maps);

	if (err)
		return err == -ETIMEDOUT;
	VEC_FOR(mapping, maps.mappings)
		found |= mapping_is(mapping, HAL_LIBRARY);
	maps_free(&maps);
	return found;
}

static int check_pid(pid_t pid, bool awaits_npu)
{
	pid_t owner = process_of_thread(pid);
	struct process_status status;
	pid_list family = { 0 };
	bool uses_npu = awaits_npu;
	int err;

	if (!owner || process_status_read(pid, &status) || (status.ended && !awaits_npu))
		return fail("there is no process %d; find the job's pid with `npu-smi info` or "
			    "`ps`, on the host and not in its container",
			    pid);
	if (owner != pid)
		return fail("%d is a thread of process %d; give -p %d", pid, owner, owner);
	if (job_scan_is_barred(pid))
		return fail("cannot open the libraries of process %d: " PTRACE_REMEDY, pid);
	err = VEC_PUSH(family, pid);
	if (!err && !uses_npu && !(uses_npu = may_map_hal(pid)))
		err = list_descendants(&family);
	VEC_FOR(member, family)
		uses_npu = uses_npu || may_map_hal(*member);
	VEC_FREE(family);
	if (!err && !uses_npu)
		return fail("process %d (%s) uses no NPU: neither it nor a child has "
			    "loaded " HAL_LIBRARY
			    ". Give the pid that `npu-smi info` shows, or use -a for all jobs",
			    pid, status.name);
	return err;
}

int discovery_check(const struct recorder_options *options)
{
	int err = options->targets.cgroup ? cgroup_members_check(options->targets.cgroup) : 0;

	VEC_FOR(pid, options->targets.pids) {
		if (!err)
			err = check_pid(*pid, options->targets.awaits_npu);
	}
	return err;
}

/* A job may send its first task before we could react to the mapping of its libraries. */
static void probe_expected(struct recorder *recorder, struct process *process)
{
	const struct recorder_options *options = recorder->options;

	journal_check(&recorder->journal,
		      placement_add_expected(&process->placement, recorder->programs,
					     &options->plan, options->ascend_root));
}

/* The driver's forwarders are outside the job, but can starve it. */
static void watch_forwarders(struct recorder *recorder)
{
	pid_list all = { 0 };

	list_numbers(&all, "/proc");
	VEC_FOR(pid, all) {
		struct process_status status;

		if (process_status_read(*pid, &status) == 0 && forwarder_device(status.name) >= 0)
			process_watch(recorder, *pid);
	}
	VEC_FREE(all);
}

static void watch_family(struct recorder *recorder, const pid_list *heads)
{
	pid_list family = { 0 };

	/* The heads first: from then on the probes follow whatever they start. */
	VEC_FOR(pid, *heads) {
		process_watch(recorder, *pid);
		journal_check(&recorder->journal, VEC_PUSH(family, *pid));
	}
	/* Without probes, nothing is learnt from a job's workers. */
	if (recorder->programs)
		journal_check(&recorder->journal, list_descendants(&family));
	VEC_FOR(pid, family) {
		struct process *process = process_watch(recorder, *pid);

		if (process) {
			process->is_target = true;
			process->is_peer = false;
			process_examine(recorder, process);
		}
	}
	VEC_FREE(family);
}

static int check_user_probes(struct recorder *recorder)
{
	const struct probe_plan *plan = &recorder->options->plan;
	uint32_t placed = 0;

	VEC_FOR(process, recorder->processes) {
		/* They may be in what could not be read. */
		if ((*process)->placement.is_stalled)
			return 0;
		placed |= (*process)->placement.user_probes_placed;
	}
	for (size_t i = 0; i <= USER_PROBES; i++) {
		const struct user_probe *probe = i == USER_PROBES ? &plan->step : &plan->timed[i];

		if (probe->text && !(placed >> i & 1))
			return fail("the job has no function %s in a library called %s. Its symbol "
				    "may be stripped out: check with `nm -D`, and the library's "
				    "name in /proc/PID/maps",
				    probe->symbol, probe->library);
	}
	return 0;
}

static int check_ranks(const struct recorder *recorder)
{
	bool any_excluded = false;

	VEC_FOR(process, recorder->processes) {
		if ((*process)->has_hal && !(*process)->is_excluded)
			return 0;
		any_excluded |= (*process)->is_excluded;
	}
	return any_excluded
		       ? fail("none of the jobs has a rank that --ranks lists; a job's rank is "
			      "RANK or RANK_ID in its environment. Correct the list, or "
			      "leave it out")
		       : 0;
}

int discovery_start(struct recorder *recorder)
{
	const struct targets *targets = &recorder->options->targets;

	if (recorder->programs && !recorder->options->skips_cpu)
		watch_forwarders(recorder);
	if (targets->pids.count)
		watch_family(recorder, &targets->pids);
	VEC_FOR(process, recorder->processes)
		(*process)->is_head = pid_list_has(&targets->pids, (*process)->pid);
	if (targets->is_held && recorder->programs &&
	    process_find(recorder, targets->pids.items[0]))
		probe_expected(recorder, process_find(recorder, targets->pids.items[0]));
	discovery_poll(recorder);
	if (targets->awaits_npu || !targets->pids.count)
		return 0;
	/* With no sign of a device anywhere, the libraries are the best evidence of a job. */
	for (size_t i = 0, known = recorder->status.jobs_ever;
	     !known && i < recorder->processes.count; i++) {
		struct process *process = recorder->processes.items[i];

		if (process->has_hal && !process->is_excluded &&
		    pid_list_has(&targets->pids, process->pid))
			job_begin(recorder, process);
	}
	return check_ranks(recorder) ?: check_user_probes(recorder);
}

void discovery_poll(struct recorder *recorder)
{
	const struct targets *targets = &recorder->options->targets;
	pid_list found = { 0 };

	if (!targets_name_jobs(targets))
		return;
	journal_check(&recorder->journal, job_scan_run(recorder, &found));
	if (found.count)
		watch_family(recorder, &found);
	VEC_FREE(found);
}
