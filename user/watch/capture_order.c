#include "user/watch/capture_order.h"

#include <inttypes.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/report/rank_wording.h"
#include "analysis/support/text.h"
#include "user/cli/captures.h"
#include "user/cli/messages.h"
#include "user/export/export.h"
#include "user/record/recording.h"
#include "user/watch/store.h"

#define FLUSH_NS (250 * NS_PER_MS)
#define IDLE_TIMEOUT_NS (30 * NS_PER_S)
/* Of the limit. The rest is for what is still on its way to the file. */
#define LARGEST_SHARE 0.75
#define ANALYSIS_NICENESS 10
#define NO_WORK_SHARE 0.05

struct taking {
	const struct capture_order *order;
	struct store store;
	struct draft draft;
	struct capture_writer *writer;
	struct recording recording;
};

const char *trigger_name(enum trigger trigger)
{
	static const char *const names[] = { "starved", "hang", "slow_step", "config" };

	return names[trigger];
}

static void store_order(const struct capture_order *order, struct journal *journal)
{
	const struct schedule *schedule = &order->filter.schedule;

	if (schedule->active)
		journal_property(journal, 0, PROPERTY_SCHEDULE, "warmup=%u active=%u",
				 schedule->warmup, schedule->active);
	if (order->trigger == TRIGGER_HANG)
		journal_property(journal, 0, PROPERTY_AFTER_HANG, "1");
	user_metadata_store(&order->metadata, journal);
}

static int take_piped_steps(void *context)
{
	struct taking *taking = context;
	struct recording *recording = &taking->recording;
	struct journal *journal = recorder_journal(recording->recorder);
	struct event event;
	ssize_t size;

	if (taking->order->steps_pipe < 0)
		return 0;
	while ((size = read(taking->order->steps_pipe, &event, sizeof(event))) == sizeof(event)) {
		if (event.step.start_ns >= recording->started_ns)
			journal_add(journal, &event, NULL);
		else
			journal_warning(journal, event.pid,
					"Step %" PRId64
					" began before the probes were live, and is "
					"left out; give a start_step that is further ahead.",
					(int64_t)event.step.index);
	}
	if (!size && !recording->end)
		recording->end = ENDED_BY_SCHEDULE;
	return 0;
}

static int check_size(void *context)
{
	struct taking *taking = context;
	struct stat status;

	if (taking->recording.end || fstat(taking->draft.fd, &status) ||
	    (double)status.st_size <= LARGEST_SHARE * (double)taking->order->limit_bytes)
		return 0;
	journal_warning(recorder_journal(taking->recording.recorder), 0,
			"The capture was ended early to keep within --storage-limit.");
	taking->recording.end = ENDED_BY_DURATION;
	return 0;
}

static int record(struct taking *taking)
{
	const struct capture_order *order = taking->order;
	struct recording *recording = &taking->recording;
	struct recording_options options = {
		.recorder = &order->recorder,
		.schedule = order->filter.schedule.active && order->steps_pipe < 0 ? &order->filter
										   : NULL,
		.writer = taking->writer,
		.duration_ns = order->duration_ns,
		.idle_timeout_ns = order->duration_ns ? 0 : IDLE_TIMEOUT_NS,
		.flush_ns = FLUSH_NS,
	};
	int err = recording_start(recording, options);

	if (!err) {
		store_order(order, recorder_journal(recording->recorder));
		err = recording_run(recording, (struct recording_hooks){ take_piped_steps,
									 check_size, taking });
	}
	recording_free(recording);
	return err;
}

static int write_draft(struct taking *taking)
{
	int fd = dup(taking->draft.fd);
	int err = fd < 0 ? -errno : capture_writer_new(fd, &taking->writer);

	if (!err)
		err = taking->order->history ? lookback_replay(taking->order->history,
							       capture_writer_sink(taking->writer))
					     : record(taking);
	if (!err)
		err = capture_writer_finish(taking->writer);
	capture_writer_free(taking->writer);
	return err;
}

static const struct findings *findings_of(const struct session *session, pid_t pid)
{
	VEC_FOR(findings, session->jobs) {
		if ((*findings)->job->pid == (uint32_t)pid)
			return *findings;
	}
	return NULL;
}

static void judge_suspects(const struct capture_order *order, const struct session *session,
			   struct capture_outcome *outcome)
{
	outcome->is_false_alarm = order->least_starved > 0;
	outcome->suspect_count = order->suspect_count;
	for (size_t i = 0; i < order->suspect_count; i++) {
		const struct findings *findings = findings_of(session, order->suspects[i]);

		outcome->suspects[i].pid = order->suspects[i];
		if (!findings)
			continue;
		outcome->suspects[i].is_starved =
			findings->active_ns && findings->starved_high >= order->least_starved;
		outcome->suspects[i].pauses =
			(double)findings->no_work_ns > NO_WORK_SHARE * (double)findings->active_ns;
		outcome->is_false_alarm &= !outcome->suspects[i].is_starved;
	}
}

static bool say_slow_step(struct sentence *line, const struct findings *findings,
			  uint64_t moment_ns)
{
	size_t at = VEC_COUNT_UNTIL(findings->steps, end_ns, moment_ns);
	const struct step *step = at < findings->steps.count ? &findings->steps.items[at] : NULL;

	if (!step || !step->slow || step->start_ns > moment_ns)
		return false;
	say(line, "step %" PRId64 " took %s, not %s: %s", step->index,
	    duration_words((double)step_active_ns(step)).text,
	    duration_words(findings->median_step_ns).text, word_slow_step(findings, step).text);
	return true;
}

static void say_verdict(struct sentence *line, const struct findings *findings)
{
	struct sentence culprit;

	say(line, "%s", word_verdict(findings).text);
	if (findings->verdict != VERDICT_HOST_BOUND || !findings->causes.count)
		return;
	culprit = word_culprit(findings, findings->causes.items[0].cause);
	say(line, "; first cause: %s", cause_name(findings->causes.items[0].cause));
	if (culprit.length)
		say(line, " (%s)", culprit.text);
}

/* The rank that the others wait for is no suspect, as it has nothing pending. */
static void announce_hang(const char *folder, const char *name, const struct hang *hang)
{
	char where[CULPRIT_SIZE];

	printf("%s/%s: %s", folder, name, word_hang(hang).text);
	VEC_FOR(member, hang->members) {
		where_describe((*member)->findings->job, rank_stack(*member), where);
		if ((*member)->is_missing && *where)
			printf(" The host of %s is in %s.", word_rank(*member).text, where);
	}
	putchar('\n');
}

static void announce(const struct taking *taking, const struct session *session)
{
	const struct capture_order *order = taking->order;
	char *folder = text_printable(order->folder, strlen(order->folder));

	for (size_t i = 0; folder && session->ranks && i < session->ranks->hangs.count; i++)
		announce_hang(folder, taking->draft.name, &session->ranks->hangs.items[i]);
	for (size_t i = 0; folder && i < order->suspect_count; i++) {
		const struct findings *findings = findings_of(session, order->suspects[i]);
		struct sentence line = { 0 };

		if (!findings)
			continue;
		if (!say_slow_step(&line, findings, order->slow_moment_ns))
			say_verdict(&line, findings);
		printf("%s/%s: %s: %s\n", folder, taking->draft.name, word_job(findings->job).text,
		       line.text);
	}
	fflush(stdout);
	free(folder);
}

/* By way of the open folder, since a link may have been planted in its path meanwhile. */
static int export(const struct taking *taking)
{
	struct export_request request = { .formats = taking->order->export_formats };

	if (!request.formats)
		return 0;
	return fchdir(taking->store.folder) ? -errno
					    : export_capture(taking->draft.name, ".", &request);
}

static int review(struct taking *taking, struct capture_outcome *outcome)
{
	struct session session = { 0 };
	char path[32];
	int err;

	setpriority(PRIO_PROCESS, 0, ANALYSIS_NICENESS);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", taking->draft.fd);
	/* One that cannot be analysed now is kept all the same. */
	if (captures_load((char *[]){ path }, 1, &(struct findings_options){ 0 }, &session) == 0)
		judge_suspects(taking->order, &session, outcome);
	if (outcome->is_false_alarm) {
		store_discard(&taking->store, &taking->draft);
		err = store_tidy(&taking->store);
	} else {
		err = store_publish(&taking->store, &taking->draft);
		outcome->is_saved = !err;
	}
	if (outcome->is_saved)
		announce(taking, &session);
	session_free(&session);
	return outcome->is_saved ? export(taking) : err;
}

int capture_order_fill(const struct capture_order *order, struct capture_outcome *outcome)
{
	struct taking taking = { .order = order };
	int err = store_open(&taking.store, order->folder, order->limit_bytes);

	if (!err)
		err = store_begin(&taking.store, trigger_name(order->trigger), &taking.draft);
	if (!err) {
		err = write_draft(&taking);
		if (err)
			store_discard(&taking.store, &taking.draft);
	}
	if (!err)
		err = review(&taking, outcome);
	store_close(&taking.store);
	if (err && err != ALREADY_TOLD)
		return fail("cannot save a capture in %s: %s; make room, or choose another place",
			    order->folder, strerror(-err));
	return err;
}
