#include "analysis/trace/coverage.h"
#include "user/record/state.h"
#include "user/record/unfinished.h"

static const enum event_source source_of_group[PLACEMENT_GROUPS] = {
	[GROUP_SENDS] = SOURCE_SENDS,	   [GROUP_SYNCS] = SOURCE_SYNCS,
	[GROUP_NAMES] = SOURCE_NAMES,	   [GROUP_CALLS] = SOURCE_CALLS,
	[GROUP_MARKS] = SOURCE_MARKS,	   [GROUP_TIMED] = SOURCE_USER_PROBES,
	[GROUP_STEP] = SOURCE_USER_PROBES, [GROUP_RANGES] = SOURCE_MARKS,
};

static bool is_asked_for(const struct probe_plan *plan, int group)
{
	if (group == GROUP_TIMED)
		return plan->timed_count;
	return group == GROUP_STEP ? plan->step.text != NULL : !plan->skips[group];
}

/* The sources that have gained probes since the last call. */
static unsigned take_growth(struct process *process)
{
	const struct placement *placement = &process->placement;
	unsigned grown = 0;

	for (int group = 0; group < PLACEMENT_GROUPS; group++) {
		if (!placement->symbols[group] ||
		    placement->fds[group].count <= process->arming.probes[group])
			continue;
		process->arming.probes[group] = placement->fds[group].count;
		grown |= source_of_group[group];
	}
	return grown;
}

static void store(struct recorder *recorder, const struct process *process, unsigned sources,
		  enum coverage_reason reason, uint64_t since_ns)
{
	if (sources)
		journal_coverage(&recorder->journal, process->pid, sources, reason, since_ns);
}

void arming_begin(struct recorder *recorder, struct process *process)
{
	struct arming *arming = &process->arming;
	unsigned all = 0, asked = 0;

	for (int group = 0; group < PLACEMENT_GROUPS; group++) {
		all |= source_of_group[group];
		if (recorder->programs && is_asked_for(&recorder->options->plan, group))
			asked |= source_of_group[group];
	}
	if (!recorder_takes_stacks(recorder->options))
		all |= SOURCE_STACKS;
	if (!recorder->programs)
		all |= SOURCE_SYSCALLS;
	arming->missing = asked & ~take_growth(process);
	arming->mapped_ns = process->placement.is_stalled ? process->attached_ns : 0;
	store(recorder, process, all & ~asked, COVERAGE_NOT_ASKED, 0);
	store(recorder, process, arming->missing, COVERAGE_UNAVAILABLE, 0);
	if (recorder->bursts.no_syscalls.end_ns == UINT64_MAX)
		arming_store_syscalls(recorder, process);
}

void arming_update(struct recorder *recorder, struct process *process, bool were_moved)
{
	struct arming *arming = &process->arming;
	unsigned grown = take_growth(process) & (were_moved ? arming->missing : ~0U) &
			 (arming->rest.end_ns == UINT64_MAX ? ~arming->resting : ~0U);

	/* Until now, calls into the new library passed unseen. */
	if (arming->mapped_ns)
		store(recorder, process, grown & ~arming->missing, COVERAGE_UNAVAILABLE,
		      arming->mapped_ns);
	store(recorder, process, grown, COVERAGE_OBSERVED, process->placement.placed_ns);
	arming->missing &= ~grown;
	if (!process->placement.is_stalled)
		arming->mapped_ns = 0;
}

static uint64_t calls_of(unsigned sources)
{
	uint64_t calls = 0;

	for (uint32_t id = 1; id < CALL_USER + USER_PROBES; id++)
		calls |= id != CALL_STEP_PROBE && source_of_call(id) & sources ? call_bit(id) : 0;
	return calls;
}

/* Of the resting sources, those that would otherwise observe. */
static unsigned rationed_sources(const struct recorder *recorder, const struct process *process)
{
	unsigned sources = 0;

	for (int group = 0; group < GROUP_STEP; group++)
		sources |=
			is_asked_for(&recorder->options->plan, group) ? source_of_group[group] : 0;
	return sources & process->arming.resting & ~process->arming.missing;
}

static void disarm(struct recorder *recorder, const struct process *process, uint64_t until_ns)
{
	struct disarmed off = { calls_of(process->arming.resting), until_ns };

	if (off.calls)
		journal_check(&recorder->journal,
			      programs_disarm(recorder->programs, process->pid, off));
}

void arming_rest(struct recorder *recorder, struct process *process, unsigned sources)
{
	struct arming *arming = &process->arming;

	arming->resting = sources;
	arming->rest = (struct interval){ monotonic_ns(), UINT64_MAX };
	if (calls_of(sources))
		unfinished_cut_calls(recorder, process->pid, calls_of(sources),
				     arming->rest.start_ns);
	disarm(recorder, process, UINT64_MAX);
	naming_rest(process);
	/* The step probe stays, as it costs one hit a step. */
	for (int group = 0; group < GROUP_STEP; group++) {
		if (source_of_group[group] & sources)
			placement_remove(&process->placement, group);
	}
	store(recorder, process, rationed_sources(recorder, process), COVERAGE_RATIONED,
	      arming->rest.start_ns);
}

void arming_resume(struct recorder *recorder, struct process *process)
{
	struct arming *arming = &process->arming;
	unsigned groups = 0;

	for (int group = 0; group < GROUP_STEP; group++) {
		if (source_of_group[group] & arming->resting &&
		    (group != GROUP_NAMES || process->naming.wanted))
			groups |= 1U << group;
	}
	process->naming.dropped = !process->naming.wanted;
	journal_check(&recorder->journal, placement_restore(&process->placement, recorder->programs,
							    &recorder->options->plan, groups));
	arming->rest.end_ns = monotonic_ns();
	disarm(recorder, process, arming->rest.end_ns);
	/* A file that gives no answer leaves a source off until its probes can be placed. */
	for (int group = 0; process->placement.is_stalled && group < GROUP_STEP; group++) {
		if (groups >> group & 1 && !process->placement.fds[group].count) {
			arming->missing |= source_of_group[group];
			arming->probes[group] = 0;
		}
	}
	store(recorder, process, rationed_sources(recorder, process), COVERAGE_OBSERVED,
	      arming->rest.end_ns);
}

bool arming_rests(const struct process *process, enum event_source source, uint64_t time_ns)
{
	const struct arming *arming = &process->arming;

	return arming->resting & source && arming->rest.start_ns < time_ns &&
	       time_ns <= arming->rest.end_ns;
}

void arming_store_syscalls(struct recorder *recorder, struct process *process)
{
	struct interval off = recorder->bursts.no_syscalls;
	unsigned sources = SOURCE_SYSCALLS | (process->sends_by_ioctl ? SOURCE_SENDS : 0);

	if (off.end_ns == UINT64_MAX)
		store(recorder, process, sources, COVERAGE_RATIONED, off.start_ns);
	else
		store(recorder, process, sources, COVERAGE_OBSERVED, off.end_ns);
}
