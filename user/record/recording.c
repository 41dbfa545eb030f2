#include "user/record/recording.h"

#include "analysis/verdict/progress_state.h"
#include "hal/live/clock.h"
#include "user/cli/signals.h"

/* So that the queue samples, which begin a little late, span the shortest hang. */
#define STALL_NS (SHORTEST_HANG_NS + 300 * NS_PER_MS)

int recording_start(struct recording *recording, struct recording_options options)
{
	struct event_sink sink = capture_writer_sink(options.writer);
	int err;

	*recording = (struct recording){ .options = options };
	if (options.schedule) {
		recording->filter =
			step_filter_new(options.schedule, options.idle_timeout_ns, sink);
		if (!recording->filter)
			return -ENOMEM;
		sink = step_filter_sink(recording->filter);
	}
	err = recorder_start(options.recorder, sink, &recording->recorder);
	recording->started_ns = monotonic_ns();
	return err;
}

struct step_filter_status recording_steps(const struct recording *recording)
{
	return recording->filter ? step_filter_status(recording->filter)
				 : (struct step_filter_status){ 0 };
}

static bool has_gone_idle(const struct recording *recording, const struct recorder_status *status,
			  uint64_t now_ns)
{
	const struct recording_options *options = &recording->options;
	const struct targets *targets = &options->recorder->targets;

	/* A job that we started may take minutes to its first task, and others may yet start. */
	if (!options->idle_timeout_ns || !targets_name_jobs(targets) ||
	    (targets->awaits_npu && !status->saw_work) ||
	    (!targets->pids.count && options->duration_ns))
		return false;
	return MAX(status->activity_ns, recording->started_ns) + options->idle_timeout_ns <= now_ns;
}

/* A job that has yet to send its first task is only starting, and is waited for. */
static bool was_found_stalled(const struct recording *recording,
			      const struct recorder_status *status, uint64_t now_ns)
{
	return recording->options.ends_if_stalled &&
	       !recording->options.recorder->targets.awaits_npu && !status->saw_work &&
	       status->jobs && status->started_jobs == status->jobs &&
	       MAX(status->activity_ns, recording->started_ns) + STALL_NS <= now_ns;
}

static enum end_reason reason_to_end(const struct recording *recording)
{
	struct recorder_status status = recorder_status(recording->recorder);
	uint64_t now_ns = monotonic_ns(), duration_ns = recording->options.duration_ns;

	if (stop_requested())
		return ENDED_BY_SIGNAL;
	if (!status.has_targets)
		return ENDED_BY_EXIT;
	if (recording_steps(recording).is_done)
		return ENDED_BY_SCHEDULE;
	if (duration_ns && now_ns >= recording->started_ns + duration_ns)
		return ENDED_BY_DURATION;
	if (was_found_stalled(recording, &status, now_ns))
		return ENDED_BY_STALL;
	return has_gone_idle(recording, &status, now_ns) ? ENDED_BY_IDLENESS : NOT_ENDED;
}

static int tick(struct recording *recording, struct recording_hooks hooks)
{
	int err = recorder_tick(recording->recorder);

	if (!err && recording->filter)
		err = step_filter_poll(recording->filter, recorder_journal(recording->recorder),
				       recorder_status(recording->recorder).settled_ns);
	if (err)
		return err;
	recorder_hold_full_depth(recording->recorder, recording_steps(recording).needs_full_depth);
	recording->end = reason_to_end(recording);
	err = hooks.ticked(hooks.context);
	if (err || monotonic_ns() < recording->flushed_ns + recording->options.flush_ns)
		return err;
	recording->flushed_ns = monotonic_ns();
	return capture_writer_flush(recording->options.writer) ?: hooks.flushed(hooks.context);
}

int recording_run(struct recording *recording, struct recording_hooks hooks)
{
	struct journal *journal = recorder_journal(recording->recorder);
	int err = 0;

	while (!err && !recording->end)
		err = tick(recording, hooks);
	if (err)
		return err;
	if (recording->end == ENDED_BY_STALL)
		journal_note(journal, 0,
			     "No job made progress, so the recording ended without a step. To wait "
			     "longer for one, give --idle-timeout.");
	if (recording->filter)
		step_filter_mark_silent(recording->filter, journal);
	err = recorder_stop(recording->recorder, recording->end);
	return err || !recording->filter ? err : step_filter_finish(recording->filter, journal);
}

void recording_free(struct recording *recording)
{
	recorder_free(recording->recorder);
	step_filter_free(recording->filter);
	*recording = (struct recording){ 0 };
}
