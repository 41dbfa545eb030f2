#include "analysis/trace/coverage.h"
#include "user/record/state.h"

static const enum event_source source_of_group[PLACEMENT_GROUPS] = {
	[GROUP_SENDS] = SOURCE_SENDS,	   [GROUP_SYNCS] = SOURCE_SYNCS,
	[GROUP_NAMES] = SOURCE_NAMES,	   [GROUP_CALLS] = SOURCE_CALLS,
	[GROUP_MARKS] = SOURCE_MARKS,	   [GROUP_TIMED] = SOURCE_USER_PROBES,
	[GROUP_STEP] = SOURCE_USER_PROBES,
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
	arming->missing = asked & ~take_growth(process);
	arming->mapped_ns = process->placement.is_stalled ? process->attached_ns : 0;
	store(recorder, process, all & ~asked, COVERAGE_NOT_ASKED, 0);
	store(recorder, process, arming->missing, COVERAGE_UNAVAILABLE, 0);
}

void arming_update(struct recorder *recorder, struct process *process, bool were_moved)
{
	struct arming *arming = &process->arming;
	unsigned grown = take_growth(process) & (were_moved ? arming->missing : ~arming->shed);

	/* Until now, calls into the new library passed unseen. */
	if (arming->mapped_ns)
		store(recorder, process, grown & ~arming->missing, COVERAGE_UNAVAILABLE,
		      arming->mapped_ns);
	store(recorder, process, grown, COVERAGE_OBSERVED, process->placement.placed_ns);
	arming->missing &= ~grown;
	if (!process->placement.is_stalled)
		arming->mapped_ns = 0;
}

static uint64_t calls_of(enum event_source source)
{
	uint64_t calls = 0;

	for (uint32_t id = 1; id < CALL_USER + USER_PROBES; id++)
		calls |= source_of_call(id) == source ? call_bit(id) : 0;
	return calls;
}

void arming_shed(struct recorder *recorder, struct process *process, enum event_source source)
{
	struct disarmed off = { calls_of(source), source == SOURCE_STACKS };
	uint64_t now_ns = monotonic_ns();

	process->arming.shed |= source;
	if (off.calls)
		threads_cut_calls(recorder, process->pid, off.calls, now_ns);
	if (off.calls || off.stacks)
		journal_check(&recorder->journal,
			      programs_disarm(recorder->programs, process->pid, off));
	if (source == SOURCE_NAMES)
		naming_drop(process);
	/* The step probe stays, as it costs one hit a step. */
	for (int group = 0; group < GROUP_STEP; group++) {
		if (source_of_group[group] == source)
			placement_remove(&process->placement, group);
	}
	store(recorder, process, source, COVERAGE_SHED, now_ns);
}
