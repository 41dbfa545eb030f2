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
#include "user/record/recording.h"

#define FLUSH_NS (500 * NS_PER_MS)
#define FIRST_PROGRESS_NS (3 * NS_PER_S)
#define LAST_PROGRESS_NS (60 * NS_PER_S)
#define NAP_MS 20

struct run {
	struct record_arguments arguments;
	struct capture_output output;
	struct launch launch;
	struct recording recording;
	struct delivery delivery;
	uint64_t progress_ns;
};

static void store_arguments(const struct record_arguments *arguments, struct journal *journal)
{
	const struct schedule *schedule = &arguments->filter.schedule;

	user_metadata_store(&arguments->delivery.metadata, journal);
	if (arguments->has_schedule)
		journal_property(
			journal, 0, PROPERTY_SCHEDULE,
			"skip_first=%u wait=%u warmup=%u active=%u repeat=%u skip_first_wait=%d",
			schedule->skip_first, schedule->wait, schedule->warmup, schedule->active,
			schedule->repeat, schedule->skip_first_wait);
	if (arguments->filter.step_op)
		journal_property(journal, 0, PROPERTY_STEP_OP, "%s", arguments->filter.step_op);
	if (arguments->filter.first_step)
		journal_property(journal, 0, PROPERTY_FIRST_STEP, "%" PRId64,
				 arguments->filter.first_step);
}

static int wait_for_delay(struct run *run)
{
	uint64_t until_ns = run->arguments.start_ns ?: monotonic_ns() + run->arguments.delay_ns;
	int err = run->launch.pid ? launch_release(&run->launch) : 0;

	run->arguments.recorder.targets.is_held = false;
	if (!err)
		progress("Waiting %s before attaching.",
			 duration_words((double)run->arguments.delay_ns).text);
	while (!err && !stop_requested() && monotonic_ns() < until_ns)
		poll(NULL, 0, NAP_MS);
	return err;
}

static bool records_no_job(const struct record_arguments *arguments)
{
	return !targets_name_jobs(&arguments->recorder.targets);
}

/* A mistyped command still gives a capture, but none that --force should put in another's place. */
static bool has_substance(const struct run *run)
{
	return records_no_job(&run->arguments) ||
	       recorder_status(run->recording.recorder).jobs_ever ||
	       (!run->arguments.command && run->arguments.recorder.counters.devices);
}

static int replace_if_due(struct run *run)
{
	return run->output.is_waiting && has_substance(run) ? capture_output_replace(&run->output)
							    : 0;
}

static int check_not_interrupted(const struct run *run)
{
	if (stop_requested() && run->output.is_waiting)
		return fail("interrupted before recording began, so %s is left as it was",
			    run->output.path);
	return 0;
}

static int attach(struct run *run)
{
	struct record_arguments *arguments = &run->arguments;
	struct recording_options options = {
		.recorder = &arguments->recorder,
		.schedule = arguments->has_schedule ? &arguments->filter : NULL,
		.writer = run->output.writer,
		.duration_ns = arguments->duration_ns,
		.idle_timeout_ns = arguments->idle_timeout_ns,
		.ends_if_stalled = arguments->has_schedule && !arguments->duration_ns &&
				   !arguments->has_idle_timeout,
		.flush_ns = FLUSH_NS,
	};
	int err = arguments->delay_ns ? wait_for_delay(run) : 0;
	size_t jobs;

	suspension_limit(UINT64_MAX);
	if (!err)
		err = check_not_interrupted(run);
	if (!err)
		err = recording_start(&run->recording, options);
	if (err)
		return err;
	store_arguments(arguments, recorder_journal(run->recording.recorder));
	err = check_not_interrupted(run) ?: replace_if_due(run);
	if (err)
		return err;
	if (arguments->duration_ns)
		suspension_limit(run->recording.started_ns + arguments->duration_ns);
	run->progress_ns = run->recording.started_ns + FIRST_PROGRESS_NS;
	jobs = recorder_status(run->recording.recorder).jobs;
	if (records_no_job(arguments))
		progress("Recording device counters to %s; Ctrl-C stops.", run->output.path);
	else if (arguments->command)
		progress("Recording %s to %s; Ctrl-C stops.",
			 arguments->command[arguments->command == arguments->shell_command ? 2 : 0],
			 run->output.path);
	else
		progress("Recording %zu job%s to %s; Ctrl-C stops.", jobs, jobs == 1 ? "" : "s",
			 run->output.path);
	return arguments->recorder.targets.is_held ? launch_release(&run->launch) : 0;
}

static void show_progress(struct run *run, uint64_t now_ns)
{
	struct recorder_status status = recorder_status(run->recording.recorder);
	struct step_filter_status kept = recording_steps(&run->recording);
	uint64_t elapsed_ns = now_ns - run->recording.started_ns;
	struct words elapsed = duration_words((double)elapsed_ns);

	run->progress_ns = now_ns + MIN(MAX(elapsed_ns / 2, FIRST_PROGRESS_NS), LAST_PROGRESS_NS);
	if (records_no_job(&run->arguments))
		progress("%s: reading counters", elapsed.text);
	else if (!status.jobs)
		progress("%s: waiting for a job to open an NPU", elapsed.text);
	else if (status.activity_ns + FIRST_PROGRESS_NS / 2 < now_ns)
		progress("%s: waiting; no work for %s", elapsed.text,
			 duration_words((double)(now_ns - status.activity_ns)).text);
	else if (!run->recording.filter)
		progress("%s: %" PRIu64 " submissions", elapsed.text, status.submissions);
	else if (!kept.steps)
		progress("%s: looking for steps in %" PRIu64 " submissions. %s", elapsed.text,
			 status.submissions, kept.doubt ? kept.doubt : "");
	else
		progress("%s: %" PRIu64 " steps seen, %" PRIu64 " kept", elapsed.text, kept.steps,
			 kept.kept);
}

static int after_tick(void *context)
{
	struct run *run = context;
	uint64_t now_ns = monotonic_ns();

	if (!run->recording.end && now_ns >= run->progress_ns)
		show_progress(run, now_ns);
	return replace_if_due(run);
}

static int after_flush(void *context)
{
	struct run *run = context;

	if (run->recording.filter && !run->output.is_waiting)
		delivery_announce(&run->delivery, recording_steps(&run->recording).cycles);
	return 0;
}

static int record(struct run *run)
{
	int err = recording_run(&run->recording,
				(struct recording_hooks){ after_tick, after_flush, run });

	if (!err)
		err = capture_writer_finish(run->output.writer);
	if (!err)
		err = replace_if_due(run);
	if (err)
		return err;
	if (run->output.is_waiting)
		return fail("no NPU job was recorded, so %s is left as it was; check the %s",
			    run->output.path,
			    run->arguments.command ? "command" : "options that choose jobs");
	if (!has_substance(run) && run->arguments.replaces &&
	    run->arguments.delivery.request.formats)
		warn_user("no NPU job was recorded, so no export is made or replaced");
	else
		delivery_announce_end(&run->delivery, recording_steps(&run->recording).kept);
	return 0;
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

static int print_report(struct run *run)
{
	struct session session = { 0 };
	int err = captures_load((char *[]){ run->output.path }, 1, &(struct findings_options){ 0 },
				&session);

	/* Other threads are removing the probes by now. */
	relay_let_stdout_wait();
	if (!err)
		err = report_text(&session, &run->arguments.report, stdout);
	/* A reader such as `head` has had all that it wanted. */
	if (!err && (fflush(stdout) || ferror(stdout)) && errno != EPIPE)
		err = stdout_finish("the report");
	session_free(&session);
	return err;
}

static int prepare(struct run *run)
{
	struct record_arguments *arguments = &run->arguments;
	struct targets *targets = &arguments->recorder.targets;
	int err = recorder_check(&arguments->recorder);

	/* Before we change any limit or signal that the job would inherit. */
	if (!err && arguments->command)
		err = launch_prepare(arguments->command, &run->launch);
	if (!err && arguments->command) {
		targets->awaits_npu = targets->is_held = true;
		err = VEC_PUSH(targets->pids, run->launch.pid);
	}
	arguments->filter.has_awaited_cycles =
		arguments->delivery.request.formats || arguments->delivery.on_ready;
	signals_catch();
	if (!err)
		err = capture_output_open(&run->output, arguments->output, arguments->replaces);
	if (!err)
		err = delivery_start(&arguments->delivery, &arguments->filter, run->output.path,
				     &run->delivery);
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
	struct run run = { .output = NO_CAPTURE_OUTPUT };
	bool attached, woke_alone;
	int err, status;

	record_arguments_parse(argc, argv, &run.arguments);
	err = prepare(&run);
	if (!err)
		err = attach(&run);
	attached = !err;
	if (attached)
		err = tell_write_failure(&run.output, record(&run));
	recording_free(&run.recording);
	launch_abandon(&run.launch);
	err = launch_check(&run.launch) ?: err;
	if (!err)
		err = print_report(&run);
	async_close_wait();
	woke_alone = suspension_allow();
	err = delivery_finish(&run.delivery) ?: err;
	capture_output_close(&run.output, attached);
	status = exit_status_of(err);
	if (attached && run.launch.pid)
		status = await_job(&run.launch, woke_alone) ?: status;
	record_arguments_free(&run.arguments);
	return status;
}
