#include <stdio.h>

#include "hal/live/queue_files.h"
#include "user/process/descriptors.h"
#include "user/process/environment.h"
#include "user/python/process.h"
#include "user/record/job_scan.h"

#define QUOTA_POLL_NS (10 * NS_PER_MS)

static int found_any(void *context, int pid, int device)
{
	(void)context, (void)pid, (void)device;
	return 1;
}

bool job_owns_queues(const struct recorder *recorder, pid_t pid)
{
	return queue_owners_list(recorder->options->driver_procfs, pid, found_any, NULL) > 0;
}

/* A loader worker inherits the libraries and descriptors, but an NPU context survives no fork. */
static bool is_forked_worker(struct recorder *recorder, pid_t pid)
{
	struct process_status status;

	return process_status_read(pid, &status) == 0 && status.forked &&
	       process_has_driver_open(status.parent) && !job_owns_queues(recorder, pid);
}

/* A job may set its rank only after it has loaded its libraries. */
static void select_rank(struct recorder *recorder, struct process *process)
{
	const pid_list *ranks = &recorder->options->targets.ranks;

	if (!ranks->count)
		return;
	identity_read(&process->identity, process->pid, NULL);
	process->is_excluded = !pid_list_has(ranks, process->identity.rank);
}

/* No probe saw what the job did meanwhile, so that time is unknown and not idle. */
static void store_probe_gap(struct recorder *recorder, struct process *process)
{
	struct event event = { .kind = EVENT_LOST, .time_ns = monotonic_ns() };

	event.lost.duration_ns = event.time_ns - MIN(process->orphaned_ns, event.time_ns);
	journal_check(&recorder->journal, merge_add(recorder->merge, &event, NULL));
	journal_note(&recorder->journal, process->pid,
		     "The thread that the kernel had tied the probes to exited, so they were "
		     "placed again. The calls in between were not seen.");
}

static void place_probes(struct recorder *recorder, struct process *process,
			 const struct maps *maps)
{
	struct placement *placement = &process->placement;
	bool was_orphaned = placement->is_orphaned;

	journal_check(&recorder->journal, placement_add_mapped(placement, recorder->programs,
							       &recorder->options->plan, maps));
	if (was_orphaned && !placement->is_orphaned && process->is_job)
		store_probe_gap(recorder, process);
	if (process->is_job)
		arming_update(recorder, process, was_orphaned);
}

void process_examine(struct recorder *recorder, struct process *process)
{
	struct maps maps;
	int err;

	process->needs_look = false;
	symbolizer_remap(recorder->symbolizer, process->pid);
	if (!process->is_target || process->is_excluded)
		return;
	err = maps_read(process->pid, &maps);
	process->placement.is_stalled = err == -ETIMEDOUT;
	/* Its queues and threads can be watched all the same, but its rank cannot be read. */
	if (err == -ETIMEDOUT && !process->has_hal && !recorder->options->targets.ranks.count &&
	    job_owns_queues(recorder, process->pid)) {
		process->has_hal = true;
		job_refresh(recorder, process);
	}
	if (err)
		return;
	if (maps_have(&maps, RUNTIME_950_LIBRARY))
		process->chip = CHIP_950;
	if (!process->has_hal && job_scan_may_be_job(&maps) &&
	    !is_forked_worker(recorder, process->pid)) {
		process->has_hal = true;
		process->identity.environ_at = environment_locate(&maps);
		select_rank(recorder, process);
	}
	if (process->has_hal && !process->is_excluded)
		framework_find(process, &maps);
	if (process->has_hal && !process->is_excluded && recorder->programs)
		place_probes(recorder, process, &maps);
	maps_free(&maps);
	job_refresh(recorder, process);
}

static void describe_job(struct journal *journal, struct process *process)
{
	pid_t pid = process->pid;
	char container[CGROUP_ID_SIZE], pod[CGROUP_ID_SIZE];

	identity_read(&process->identity, pid, journal);
	cgroup_container(pid, container, pod);
	process->is_contained = container[0];
	if (container[0])
		journal_property(journal, pid, PROPERTY_CONTAINER, "%s", container);
	if (pod[0])
		journal_property(journal, pid, PROPERTY_POD, "%s", pod);
}

static void check_send_probes(struct recorder *recorder, struct process *process)
{
	const struct placement *placement = &process->placement;
	struct journal *journal = &recorder->journal;
	bool is_wanted = recorder->programs && !recorder->options->plan.skips[GROUP_SENDS];

	if (placement->fds[GROUP_SENDS].count && placement->symbols[GROUP_SENDS])
		return;
	/* The proxy's complaint gives the cause. */
	if (placement->is_stalled)
		return;
	if (is_wanted && placement->refusal)
		journal_warning(
			journal, process->pid,
			"The kernel refuses uprobes (%s), so only sends made by ioctl and the "
			"queues' counters are seen. Use a kernel with CONFIG_UPROBE_EVENTS.",
			strerror(-placement->refusal));
	else if (is_wanted)
		journal_warning(journal, process->pid,
				"The job's " HAL_LIBRARY
				" lacks the symbols halSqTaskSend and halSqMsgSend, so only sends "
				"made by ioctl and the queues' counters are seen. Install the "
				"vendor's unmodified driver library, which exports them.");
}

void job_begin(struct recorder *recorder, struct process *process)
{
	struct event event = { .kind = EVENT_JOB, .pid = process->pid };
	struct journal *journal = &recorder->journal;

	event.job.probed_ns = process->placement.placed_ns;
	process->is_job = true;
	process->attached_ns = process->activity_ns = monotonic_ns();
	recorder->newest_job_ns = process->attached_ns;
	recorder->status.jobs_ever++;
	journal_add(journal, &event, NULL);
	describe_job(journal, process);
	arming_begin(recorder, process);
	check_send_probes(recorder, process);
	process->kernels.types.pid = process->pid;
	framework_describe(recorder, process);
	deep_begin(recorder, process);
	files_learn_driver(recorder, process);
	if (process->python)
		python_process_is_job(process->python);
	journal_check(journal, queue_sampler_add(recorder->sampler, process->pid));
	job_refresh(recorder, process);
}

static void find_quotas(struct recorder *recorder, struct process *process)
{
	quota_group_list groups = { 0 };
	bool is_complete;

	journal_check(&recorder->journal, cgroup_quota_groups(process->pid, &groups, &is_complete));
	VEC_FOR(group, groups) {
		struct quota_watch *known = NULL;

		VEC_FOR(quota, process->quotas) {
			if (strcmp(quota->group.name, group->name) == 0)
				known = quota;
		}
		/* The way to it may have changed. */
		if (known) {
			quota_group_free(&known->group);
			known->group = *group;
		} else if (VEC_PUSH(process->quotas, (struct quota_watch){ .group = *group })) {
			quota_group_free(group);
		}
	}
	VEC_FREE(groups);
	if (is_complete || process->quotas.count || process->is_quota_unknown)
		return;
	process->is_quota_unknown = true;
	journal_property(&recorder->journal, process->pid, PROPERTY_QUOTA_UNKNOWN, "1");
	journal_warning(&recorder->journal, process->pid,
			"The job's cgroup is out of reach, so throttling cannot be told from "
			"preemption, and waits for a CPU count as unknown. Record on the host, or "
			"in a container with --cgroupns=host and the host's /sys/fs/cgroup.");
}

/* What may change while it runs: it opens the device, or is given other CPUs or a quota. */
void job_refresh(struct recorder *recorder, struct process *process)
{
	int err;

	if (process->is_excluded && process->identity.rank < 0 &&
	    identity_is_due(&process->identity)) {
		select_rank(recorder, process);
		process->needs_look = true;
		return;
	}
	if (process->is_job && identity_is_due(&process->identity))
		identity_read(&process->identity, process->pid, &recorder->journal);
	if (!process->is_job && process->has_hal && !process->is_excluded &&
	    (job_owns_queues(recorder, process->pid) || process_has_driver_open(process->pid)))
		job_begin(recorder, process);
	if (!process->is_job || !recorder->programs || recorder->options->skips_cpu)
		return;
	find_quotas(recorder, process);
	freezes_locate(&process->freezes, process->pid);
	err = programs_sample_cpus_of(recorder->programs, process_proc_id(process->pid));
	if (!err && process->submitter)
		err = programs_sample_cpus_of(recorder->programs, process->submitter);
	if (err)
		journal_note(&recorder->journal, 0,
			     "The CPU clock cannot be sampled (%s), so page faults, Python's "
			     "collector and hot functions all count as host_code.",
			     strerror(-err));
}

void job_poll_quotas(struct recorder *recorder, struct process *process)
{
	VEC_FOR(quota, process->quotas) {
		struct event event = { .kind = EVENT_THROTTLE, .pid = process->pid };
		uint64_t now_ns = monotonic_ns(), throttled_ns;

		if (now_ns < quota->read_ns + QUOTA_POLL_NS ||
		    !cgroup_throttled_ns(&quota->group, &throttled_ns))
			continue;
		if (quota->read_ns && throttled_ns > quota->throttled_ns) {
			event.throttle.throttled_ns = throttled_ns - quota->throttled_ns;
			event.throttle.window_ns = monotonic_ns() - quota->read_ns;
			event.throttle.name = journal_text(&recorder->journal, quota->group.name);
			journal_check(&recorder->journal,
				      merge_post(recorder->merge, &event, NULL, NULL, 0));
		}
		quota->throttled_ns = throttled_ns;
		quota->read_ns = now_ns;
	}
}

static void note_gaps(struct recorder *recorder, const struct process *process)
{
	const struct probe_plan *plan = &recorder->options->plan;
	const struct placement *placement = &process->placement;
	const char *untimed = placement_untimed(placement);
	struct journal *journal = &recorder->journal;

	if (placement->is_stalled) {
		journal_note(journal, process->pid,
			     "Some of its files never answered, so calls into them were not seen.");
		return;
	}
	if (!placement->symbols[GROUP_SYNCS] && !plan->skips[GROUP_SYNCS])
		journal_note(journal, process->pid,
			     "No rt*Synchronize symbol was found in libruntime.so, so a polling "
			     "sync looks like host code or sleep. Use the vendor's unmodified CANN "
			     "libraries.");
	if (!placement->symbols[GROUP_NAMES] && !plan->skips[GROUP_NAMES])
		journal_note(journal, process->pid,
			     "No InitL2Phase2Context symbol was found in libnnopbase.so, so "
			     "operators go by their kernels' addresses.");
	if (untimed)
		journal_note(
			journal, process->pid,
			"%s can end by a jump that cannot be followed. Such calls are not timed.",
			untimed);
	if (placement->refusal && placement->fds[GROUP_SENDS].count)
		journal_note(journal, process->pid,
			     "The kernel refused some uprobes (%s), so some calls are not seen.",
			     strerror(-placement->refusal));
	for (size_t i = 0; i <= USER_PROBES; i++) {
		const char *text = i == USER_PROBES ? plan->step.text : plan->timed[i].text;

		if (text && !(placement->user_probes_placed >> i & 1))
			journal_warning(
				journal, process->pid,
				"%s was never found in the job; check the names with `nm -D`.",
				text);
	}
}

/* Where the driver did not say: outside a container, the job's number for it is the host's. */
static void store_own_device(struct recorder *recorder, const struct process *process)
{
	struct event event = { .kind = EVENT_JOB_DEVICE, .pid = process->pid };

	event.job_device.host_device = process->last_queue >> 16;
	if (process->submissions && !process->has_host_device && !process->is_contained &&
	    event.job_device.host_device != DEVICE_UNKNOWN)
		journal_add(&recorder->journal, &event, NULL);
}

void job_end(struct recorder *recorder, struct process *process)
{
	retries_end(&process->last_sends, &recorder->journal, 0);
	overhead_store(recorder, process);
	deep_end(recorder, process);
	if (!process->gone_ns)
		identity_read(&process->identity, process->pid, &recorder->journal);
	if (recorder->programs)
		note_gaps(recorder, process);
	if (recorder->sampler && !process->queue_samples)
		journal_note(&recorder->journal, process->pid,
			     "No queue state could be read under %s/trs_core, so starvation has "
			     "only wide bounds. Check --driver-procfs and the driver's version.",
			     recorder->options->driver_procfs);
	store_own_device(recorder, process);
}
