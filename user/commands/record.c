#include <inttypes.h>
#include <poll.h>
#include <signal.h>

#include "analysis/report/report.h"
#include "analysis/support/text.h"
#include "user/cli/captures.h"
#include "user/cli/messages.h"
#include "user/cli/relay.h"
#include "user/cli/signals.h"
#include "user/cli/streams.h"
#include "user/cli/suspension.h"
#include "user/commands/commands.h"
#include "user/commands/record_arguments.h"
#include "user/record/capture_output.h"
#include "user/record/launch.h"

#define FLUSH_NS (500 * NS_PER_MS)
#define FIRST_PROGRESS_NS (3 * NS_PER_S)
#define LAST_PROGRESS_NS (60 * NS_PER_S)
#define NAP_MS 20

struct recording {
	struct record_arguments arguments;
	struct capture_output output;
	struct launch launch;
	struct keeper *keeper;
	struct recorder *recorder;
	struct delivery delivery;
	uint64_t started_ns, progress_ns, flushed_ns;
};

static void store_arguments(const struct record_arguments *arguments, struct journal *journal)
{
	const struct schedule *schedule = &arguments->keeper.schedule;

	user_metadata_store(&arguments->delivery.metadata, journal);
	if (arguments->has_schedule)
		journal_property(
			journal, 0, PROPERTY_SCHEDULE,
			"skip_first=%u wait=%u warmup=%u active=%u repeat=%u skip_first_wait=%d",
			schedule->skip_first, schedule->wait, schedule->warmup, schedule->active,
			schedule->repeat, schedule->skip_first_wait);
	if (arguments->keeper.step_op)
		journal_property(journal, 0, PROPERTY_STEP_OP, "%s", arguments->keeper.step_op);
	if (arguments->keeper.first_step)
		journal_property(journal, 0, PROPERTY_FIRST_STEP, "%" PRId64,
				 arguments->keeper.first_step);
}

static int wait_for_delay(struct recording *recording)
{
	uint64_t until_ns = monotonic_ns() + recording->arguments.delay_ns;
	int err = recording->launch.pid ? launch_release(&recording->launch) : 0;

	recording->arguments.recorder.targets.is_held = false;
	if (!err)
		progress("Waiting %s before attaching.",
			 duration_words((double)recording->arguments.delay_ns).text);
	while (!err && !stop_requested() && monotonic_ns() < until_ns)
		poll(NULL, 0, NAP_MS);
	return err;
}

static bool records_no_job(const struct record_arguments *arguments)
{
	const struct targets *targets = &arguments->recorder.targets;

	return !targets->pids.count && !targets->all && !targets->cgroup;
}

/* A mistyped command still gives a capture, but none that --force should put in another's place. */
static bool has_substance(const struct recording *recording)
{
	return records_no_job(&recording->arguments) ||
	       recorder_status(recording->recorder).jobs_ever ||
	       (!recording->arguments.command && recording->arguments.recorder.counters.devices);
}

static int replace_if_due(struct recording *recording)
{
	return recording->output.is_waiting && has_substance(recording)
		       ? capture_output_replace(&recording->output)
		       : 0;
}

static int check_not_interrupted(const struct recording *recording)
{
	if (stop_requested() && recording->output.is_waiting)
		return fail("interrupted before recording began, so %s is left as it was",
			    recording->output.path);
	return 0;
}

static int attach(struct recording *recording)
{
	struct record_arguments *arguments = &recording->arguments;
	struct event_sink sink = capture_writer_sink(recording->output.writer);
	int err = arguments->delay_ns ? wait_for_delay(recording) : 0;
	size_t jobs;

	if (!err && arguments->has_schedule) {
		recording->keeper = keeper_new(&arguments->keeper, sink);
		if (!recording->keeper)
			return -ENOMEM;
		sink = keeper_sink(recording->keeper);
	}
	suspension_limit(UINT64_MAX);
	if (!err)
		err = check_not_interrupted(recording);
	if (!err)
		err = recorder_start(&arguments->recorder, sink, &recording->recorder);
	if (err)
		return err;
	store_arguments(arguments, recorder_journal(recording->recorder));
	err = check_not_interrupted(recording) ?: replace_if_due(recording);
	if (err)
		return err;
	recording->started_ns = monotonic_ns();
	if (arguments->duration_ns)
		suspension_limit(recording->started_ns + arguments->duration_ns);
	recording->progress_ns = recording->started_ns + FIRST_PROGRESS_NS;
	jobs = recorder_status(recording->recorder).jobs;
	if (records_no_job(arguments))
		progress("Recording device counters to %s; Ctrl-C stops.", recording->output.path);
	else if (arguments->command)
		progress("Recording %s to %s; Ctrl-C stops.",
			 arguments->command[arguments->command == arguments->shell_command ? 2 : 0],
			 recording->output.path);
	else
		progress("Recording %zu job%s to %s; Ctrl-C stops.", jobs, jobs == 1 ? "" : "s",
			 recording->output.path);
	return arguments->recorder.targets.is_held ? launch_release(&recording->launch) : 0;
}

static void show_progress(struct recording *recording, const struct recorder_status *status,
			  uint64_t now_ns)
{
	struct keeper_status kept =
		recording->keeper ? keeper_status(recording->keeper) : (struct keeper_status){ 0 };
	uint64_t elapsed_ns = now_ns - recording->started_ns;
	struct words elapsed = duration_words((double)elapsed_ns);

	if (now_ns < recording->progress_ns)
		return;
	recording->progress_ns =
		now_ns + MIN(MAX(elapsed_ns / 2, FIRST_PROGRESS_NS), LAST_PROGRESS_NS);
	if (records_no_job(&recording->arguments))
		progress("%s: reading counters", elapsed.text);
	else if (!status->jobs)
		progress("%s: waiting for a job to open an NPU", elapsed.text);
	else if (status->activity_ns + FIRST_PROGRESS_NS / 2 < now_ns)
		progress("%s: waiting; no work for %s", elapsed.text,
			 duration_words((double)(now_ns - status->activity_ns)).text);
	else if (!recording->keeper)
		progress("%s: %" PRIu64 " submissions", elapsed.text, status->submissions);
	else if (!kept.steps)
		progress("%s: looking for steps in %" PRIu64 " submissions. %s", elapsed.text,
			 status->submissions, kept.doubt ? kept.doubt : "");
	else
		progress("%s: %" PRIu64 " steps seen, %" PRIu64 " kept", elapsed.text, kept.steps,
			 kept.kept);
}

static bool has_gone_idle(const struct recording *recording, const struct recorder_status *status,
			  uint64_t now_ns)
{
	const struct record_arguments *arguments = &recording->arguments;
	const struct targets *targets = &arguments->recorder.targets;

	/* A job that we started may take minutes to its first task, and others may yet start. */
	if (!arguments->idle_timeout_ns || records_no_job(arguments) ||
	    (targets->awaits_npu && !status->saw_work) ||
	    (!targets->pids.count && arguments->duration_ns))
		return false;
	return MAX(status->activity_ns, recording->started_ns) + arguments->idle_timeout_ns <=
	       now_ns;
}

/* NULL while it goes on. */
static const char *reason_to_end(const struct recording *recording,
				 const struct recorder_status *status, uint64_t now_ns)
{
	if (stop_requested())
		return "signal";
	if (!status->has_targets)
		return "exit";
	if (recording->keeper && keeper_status(recording->keeper).is_done)
		return "schedule";
	if (recording->arguments.duration_ns &&
	    now_ns >= recording->started_ns + recording->arguments.duration_ns)
		return "duration";
	return has_gone_idle(recording, status, now_ns) ? "idle" : NULL;
}

static int flush(struct recording *recording)
{
	int err = capture_writer_flush(recording->output.writer);

	if (!err && recording->keeper && !recording->output.is_waiting)
		delivery_announce(&recording->delivery, keeper_status(recording->keeper).cycles);
	return err;
}

static int conclude(struct recording *recording, const char *why)
{
	struct journal *journal = recorder_journal(recording->recorder);
	int err;

	if (recording->keeper)
		keeper_mark_silent(recording->keeper, journal);
	err = recorder_stop(recording->recorder, why);
	if (!err && recording->keeper)
		err = keeper_finish(recording->keeper);
	if (!err)
		err = capture_writer_finish(recording->output.writer);
	if (!err)
		err = replace_if_due(recording);
	if (err)
		return err;
	if (recording->output.is_waiting)
		return fail("no NPU job was recorded, so %s is left as it was; check the %s",
			    recording->output.path,
			    recording->arguments.command ? "command" : "options that choose jobs");
	if (!has_substance(recording) && recording->arguments.replaces &&
	    recording->arguments.delivery.request.formats)
		warn_user("no NPU job was recorded, so no export is made or replaced");
	else
		delivery_announce_end(&recording->delivery,
				      recording->keeper && keeper_status(recording->keeper).kept);
	return 0;
}

static int record(struct recording *recording)
{
	struct journal *journal = recorder_journal(recording->recorder);
	const char *why = NULL;
	int err = 0;

	while (!err && !why) {
		struct recorder_status status;
		uint64_t now_ns;

		err = recorder_tick(recording->recorder);
		if (!err && recording->keeper)
			err = keeper_poll(recording->keeper, journal->now_ns);
		if (!err)
			err = replace_if_due(recording);
		now_ns = monotonic_ns();
		if (!err && now_ns >= recording->flushed_ns + FLUSH_NS) {
			recording->flushed_ns = now_ns;
			err = flush(recording);
		}
		status = recorder_status(recording->recorder);
		why = reason_to_end(recording, &status, now_ns);
		if (!why)
			show_progress(recording, &status, now_ns);
	}
	return err ?: conclude(recording, why);
}

static int tell_write_failure(const struct capture_output *output, int err)
{
	if (!err || err == -ENOMEM || err == ALREADY_TOLD)
		return err;
	return fail("cannot go on writing %s: %s. %s; make room, or choose another place with -o",
		    output->path, strerror(-err),
		    output->is_waiting ? "The old one is left as it was"
				       : "What it holds can be read");
}

static int print_report(struct recording *recording)
{
	struct session session = { 0 };
	int err = captures_load((char *[]){ recording->output.path }, 1,
				&(struct findings_options){ 0 }, &session);

	/* Other threads are removing the probes by now. */
	relay_let_stdout_wait();
	if (!err)
		err = report_text(&session, &(struct report_options){ 0 }, stdout);
	/* A reader such as `head` has had all that it wanted. */
	if (!err && (fflush(stdout) || ferror(stdout)) && errno != EPIPE)
		err = stdout_finish("the report");
	session_free(&session);
	return err;
}

static int prepare(struct recording *recording)
{
	struct record_arguments *arguments = &recording->arguments;
	struct targets *targets = &arguments->recorder.targets;
	int err = recorder_check(&arguments->recorder);

	/* Before we change any limit or signal that the job would inherit. */
	if (!err && arguments->command)
		err = launch_prepare(arguments->command, &recording->launch);
	if (!err && arguments->command) {
		targets->awaits_npu = targets->is_held = true;
		err = VEC_PUSH(targets->pids, recording->launch.pid);
	}
	signals_catch();
	if (!err)
		err = capture_output_open(&recording->output, arguments->output,
					  arguments->replaces);
	if (!err)
		err = delivery_start(&arguments->delivery, &arguments->keeper,
				     recording->output.path, &recording->delivery);
	if (!err)
		relay_start();
	return err;
}

/* The job is never ours to end, so a signal only ends our wait for it. */
static int await_job(struct launch *launch, bool woke_alone)
{
	int status = launch_status(launch);

	if (status < 0 && !stop_requested())
		progress("Waiting for the job (pid %d) to end.", launch->pid);
	/* Else the shell would take both for running, and `fg` would not continue the job. */
	if (status < 0 && woke_alone && launch_is_stopped(launch))
		raise(SIGTSTP);
	for (; status < 0 && !stop_requested(); status = launch_status(launch))
		poll(NULL, 0, NAP_MS);
	if (status < 0)
		progress("The job (pid %d) is still running.", launch->pid);
	return MAX(status, EXIT_DONE);
}

int command_record(int argc, char **argv)
{
	struct recording recording = { .output = NO_CAPTURE_OUTPUT };
	bool attached, woke_alone;
	int err, status;

	record_arguments_parse(argc, argv, &recording.arguments);
	err = prepare(&recording);
	if (!err)
		err = attach(&recording);
	attached = !err;
	if (attached)
		err = tell_write_failure(&recording.output, record(&recording));
	recorder_free(recording.recorder);
	keeper_free(recording.keeper);
	launch_abandon(&recording.launch);
	err = launch_check(&recording.launch) ?: err;
	if (!err)
		err = print_report(&recording);
	closer_wait();
	woke_alone = suspension_allow();
	err = delivery_finish(&recording.delivery) ?: err;
	capture_output_close(&recording.output, attached);
	status = exit_status_of(err);
	if (attached && recording.launch.pid)
		status = await_job(&recording.launch, woke_alone) ?: status;
	record_arguments_free(&recording.arguments);
	return status;
}
