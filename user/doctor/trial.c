#include "user/doctor/trial.h"

#include <inttypes.h>

#include "analysis/starvation/sweeps.h"
#include "analysis/verdict/analyser.h"
#include "hal/abi/ioctls.h"
#include "user/cli/messages.h"
#include "user/cli/signals.h"

#define TRIAL_NS (2 * NS_PER_S)
/* The tails and our count are not read at the same moments. */
#define AGREEMENT 0.05
#define SEND_BUNDLE "report it, with this bundle"

struct tally {
	uint64_t entries_sent, entries_seen; /* between the first sweep and the last */
	size_t first_submitted, last_submitted, sweeps;
	size_t syncs_checked, syncs_contradicted;
	size_t ioctls, known_ioctls, kernels, named_kernels, tasks, known_tasks;
	const struct job *job;
};

/* After a device sync and before the next send, every queue must read as empty. */
static void check_against_syncs(struct tally *tally, const struct sweep *sweep)
{
	const struct job *job = tally->job;
	size_t ended = VEC_COUNT_UNTIL(job->calls, end_ns, sweep->start_ns);
	const struct span *call = ended ? &job->calls.items[ended - 1] : NULL;
	bool drains = call && (call->code == CALL_DEVICE_SYNC ||
			       (call->code == CALL_STREAM_SYNC && job->queues.count == 1));

	if (!drains || sweep->state == SWEEP_UNKNOWN || !sweep->submitted ||
	    job->submissions.items[sweep->submitted - 1].time_ns > call->start_ns)
		return;
	tally->syncs_checked++;
	tally->syncs_contradicted += sweep->state == SWEEP_PENDING;
}

static int take_sweep(void *context, const struct sweep *sweep)
{
	struct tally *tally = context;

	if (!tally->sweeps++)
		tally->first_submitted = sweep->submitted;
	tally->last_submitted = sweep->submitted;
	tally->entries_seen += sweep->entries_seen;
	check_against_syncs(tally, sweep);
	return 0;
}

static void write_ioctls(const struct job *job, struct tally *tally, struct json_out *json)
{
	struct map counts = { 0 };
	char number[16];

	VEC_FOR(thread, job->trace->threads) {
		VEC_FOR(ioctl, (*thread)->spans[SPAN_IOCTL]) {
			uint64_t *count = (*thread)->pid == job->pid
						  ? map_insert(&counts, ioctl->code)
						  : NULL;

			if (count)
				++*count;
		}
	}
	json_open(json, "ioctls", '[');
	MAP_FOR(slot, counts) {
		const struct ioctl_command *command = ioctl_find(slot->key);

		snprintf(number, sizeof(number), "0x%08" PRIx64, slot->key);
		json_open(json, NULL, '{');
		json_text(json, "command", number);
		json_text(json, "name", command ? command->name : NULL);
		json_integer(json, "count", (int64_t)slot->value);
		json_close(json, '}');
		tally->ioctls++;
		tally->known_ioctls += command != NULL;
	}
	json_close(json, ']');
	map_free(&counts);
}

static void count_tasks(const struct job *job, struct tally *tally)
{
	for (size_t i = 0; i < job->submissions.count; i++) {
		const struct submission *sent = &job->submissions.items[i];
		const struct op *op = &job->ops.items[sent->op];

		if (i >= tally->first_submitted && i < tally->last_submitted)
			tally->entries_sent += sent->entries;
		tally->tasks++;
		tally->known_tasks += strcmp(op->type, UNKNOWN_TASK_TYPE) != 0;
		tally->kernels += sent->class == TASK_KERNEL;
		tally->named_kernels += sent->class == TASK_KERNEL && op->name;
	}
}

static void write_job(const struct job *job, struct tally *tally, struct json_out *json)
{
	struct findings *findings = NULL;
	size_t consumers = 0;

	tally->job = job;
	tally->sweeps = tally->first_submitted = tally->last_submitted = 0;
	sweeps_walk(job, NULL, take_sweep, tally);
	count_tasks(job, tally);
	VEC_FOR(thread, job->trace->threads)
		consumers += (*thread)->pid == job->pid &&
			     is_consumer_thread(trace_text(job->trace, (*thread)->name));
	json_open(json, NULL, '{');
	json_text(json, "chip", job->submissions.count ? chip_family_name(job->chip) : NULL);
	json_integer(json, "submissions", (int64_t)job->submissions.count);
	json_integer(json, "calls", (int64_t)job->calls.count);
	json_integer(json, "kinds_of_task", (int64_t)job->ops.count);
	json_integer(json, "queues", (int64_t)job->queues.count);
	json_integer(json, "queue_sweeps", (int64_t)tally->sweeps);
	json_integer(json, "consumer_threads", (int64_t)consumers);
	json_text(json, "estimated_slowdown", job_property(job, PROPERTY_PROBE_COST));
	if (findings_make(job, &(struct findings_options){ 0 }, &findings) == 0) {
		json_text(json, "verdict", verdict_name(findings->verdict));
		json_text(json, "step_source", step_source_name(findings->step_source));
		json_number(json, "median_step_ns", findings->median_step_ns);
	}
	write_ioctls(job, tally, json);
	json_close(json, '}');
	findings_free(findings);
}

static void add_share(check_list *checks, const char *name, const char *cost, size_t good,
		      size_t all, const char *what)
{
	struct check check = { name,
			       !all	     ? CHECK_UNTRIED
			       : good == all ? CHECK_OK
					     : CHECK_GAP,
			       NULL, all ? cost : NULL, all ? SEND_BUNDLE : NULL };

	check_add(checks, check, "%zu of %zu %s", good, all, what);
}

static void add_checks(const struct tally *tally, check_list *checks)
{
	double most = (double)MAX(tally->entries_sent, tally->entries_seen);
	double difference = most - (double)MIN(tally->entries_sent, tally->entries_seen);
	struct check sends = { "sends against tails", CHECK_GAP, NULL,
			       "some submissions pass the probes by, so short gaps are misjudged",
			       SEND_BUNDLE };

	if (most == 0)
		sends = (struct check){ sends.name, CHECK_UNTRIED,
					.remedy = "run this again beside a job that is at work" };
	else if (difference <= AGREEMENT * most)
		sends.result = CHECK_OK;
	check_add(checks, sends,
		  "the probes saw %" PRIu64 " entries sent, and the tails moved by %" PRIu64,
		  tally->entries_sent, tally->entries_seen);
	add_share(checks, "heads against syncs",
		  "the head does not mean what we think, so starvation is too low",
		  tally->syncs_checked - tally->syncs_contradicted, tally->syncs_checked,
		  "samples after a sync were empty");
	add_share(checks, "task headers", "those tasks count as control tasks", tally->known_tasks,
		  tally->tasks, "tasks have a known type");
	add_share(checks, "kernel names", "the others go by their addresses", tally->named_kernels,
		  tally->kernels, "kernels have a name");
	add_share(checks, "ioctl numbers",
		  "the others are stored, but not known as copies or allocations",
		  tally->known_ioctls, tally->ioctls, "driver commands are known");
}

static int record_briefly(const struct recorder_options *options, struct trace *trace)
{
	struct recorder_options all = *options;
	struct recorder *recorder;
	uint64_t until_ns;
	int err;

	all.targets.all = true;
	all.counters = (struct counter_options){ 0 };
	err = recorder_start(&all, trace_sink(trace), &recorder);
	if (err)
		return err;
	until_ns = recorder_status(recorder).jobs ? monotonic_ns() + TRIAL_NS : 0;
	while (!err && !stop_requested() && monotonic_ns() < until_ns)
		err = recorder_tick(recorder);
	if (!err)
		err = recorder_stop(recorder, ENDED_BY_DURATION);
	recorder_free(recorder);
	return err;
}

void trial_run(const struct recorder_options *options, check_list *checks, struct json_out *json)
{
	struct trace *trace = trace_new();
	struct tally tally = { 0 };
	char failure[1024] = "";
	int err;

	failures_to(failure, sizeof(failure));
	err = trace ? record_briefly(options, trace) : -ENOMEM;
	failures_to(NULL, 0);
	json_open(json, "jobs", '[');
	for (size_t i = 0; !err && i < trace->jobs.count; i++)
		write_job(trace->jobs.items[i], &tally, json);
	json_close(json, ']');
	if (err)
		check_add(checks,
			  (struct check){ .name = "trial recording", .result = CHECK_UNTRIED },
			  "%s", failure[0] ? failure : strerror(-err));
	else
		add_checks(&tally, checks);
	trace_free(trace);
}
