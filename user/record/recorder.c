#include <poll.h>

#include "hal/live/vendor.h"
#include "user/cli/messages.h"
#include "user/counters/source.h"
#include "user/process/proxy.h"
#include "user/python/polls.h"
#include "user/python/process.h"
#include "user/record/native_stacks.h"
#include "user/record/state.h"
#include "user/record/unfinished.h"

#define TICK_MS 20
/* While a launched job loads its libraries, we must get to them before its first task. */
#define EAGER_TICK_MS 2
#define RESTING_TICK_MS 100
/* How long an event may take from its timestamp to its buffer. */
#define LATENESS_NS (2 * NS_PER_MS)
#define HELD_UP_NS (200 * NS_PER_MS)
#define FIRST_SAMPLE_NS (300 * NS_PER_MS)
#define CHORES_NS (200 * NS_PER_MS)
#define BURST_NS (5 * NS_PER_MS)
#define DEFAULT_QUEUE_HZ 1000
#define THREADS_OF_A_FEW_JOBS 16384
#define THREADS_OF_A_HOST 65536

void recorder_options_init(struct recorder_options *options)
{
	*options = (struct recorder_options){
		.ascend_root = DEFAULT_ASCEND_ROOT,
		.driver_procfs = "/proc",
		.queue_hz = DEFAULT_QUEUE_HZ,
		.quickens = true,
		.plan.skips = { [GROUP_SHAPES] = true,
				[GROUP_CALLERS] = true,
				[GROUP_TENSORS] = true,
				[GROUP_DATASET] = true },
		.usage_hz = DEFAULT_POLL_HZ,
		.counters = DEFAULT_COUNTER_OPTIONS,
		.buffer_bytes = DEFAULT_BUFFER_BUDGET,
		.most_overhead = DEFAULT_OVERHEAD,
	};
}

void recorder_options_settle(struct recorder_options *options)
{
	bool *skips = options->plan.skips;

	skips[GROUP_TENSORS] = !options->counters.profiles_memory || skips[GROUP_SENDS];
	skips[GROUP_CALLERS] =
		!options->with_modules && (skips[GROUP_TENSORS] || !recorder_takes_stacks(options));
	skips[GROUP_DATASET] = !options->data_process;
}

void recorder_options_stand(struct recorder_options *options)
{
	bool *skips = options->plan.skips;

	skips[GROUP_SHAPES] = skips[GROUP_CALLERS] = skips[GROUP_TENSORS] = skips[GROUP_DATASET] =
		true;
	options->with_modules = false;
	options->skips_graphs = true;
	options->quickens = false;
}

void recorder_options_free(struct recorder_options *options)
{
	VEC_FREE(options->targets.pids);
	VEC_FREE(options->targets.ranks);
	for (size_t i = 0; i < options->plan.timed_count; i++)
		free(options->plan.timed[i].library);
	free(options->plan.step.library);
}

int recorder_check(const struct recorder_options *options)
{
	int err = programs_check_privileges();

	if (!err && !monotonic_is_known())
		return fail("this is a time namespace whose offset cannot be read, so our clock "
			    "cannot be matched with the probes'; run outside it, or give unshare "
			    "--fork");
	return err ? err : discovery_check(options);
}

static int receive(void *context, const struct event *event, const void *data)
{
	struct recorder *recorder = context;

	if (event->kind == EVENT_SEND || event->kind == EVENT_TASK_NEW ||
	    event->kind == EVENT_TASK_EXEC || event->kind == EVENT_TASK_EXIT ||
	    event->kind == EVENT_CODE_MAPPED || event->kind == EVENT_FILE_CLOSE)
		process_notice(recorder, event);
	return merge_add(recorder->merge, event, data);
}

void recorder_post_gauge(struct recorder *recorder, struct event event, const uint64_t *values,
			 size_t count)
{
	event.kind = EVENT_GAUGE;
	event.data_size = count * sizeof(*values);
	journal_check(&recorder->journal, merge_post(recorder->merge, &event, values, NULL, 0));
}

static int start_probes(struct recorder *recorder)
{
	const struct recorder_options *options = recorder->options;
	struct programs_options wanted = {
		.scheduler = !options->skips_cpu,
		.python_stacks = recorder_takes_stacks(options),
		.is_deep = !options->plan.skips[GROUP_SHAPES] ||
			   !options->plan.skips[GROUP_CALLERS] ||
			   !options->plan.skips[GROUP_TENSORS],
		.user_threshold_ns = options->probe_threshold_ns,
		.buffer_bytes = options->buffer_bytes,
		.most_threads =
			options->targets.pids.count ? THREADS_OF_A_FEW_JOBS : THREADS_OF_A_HOST,
	};
	int err;

	if (wanted.scheduler)
		symbolizer_prepare_kernel(recorder->symbolizer);
	err = programs_start(&wanted, &recorder->programs);
	/* If this fails, so will the job's uprobes, and that is reported. */
	if (!err)
		trap_cost_measure(recorder->programs, &recorder->traps);
	if (!err && options->with_stack)
		err = native_stacks_open(recorder->programs, recorder->symbolizer,
					 &recorder->journal, &recorder->native_stacks);
	return err ? err
		   : buffers_open(recorder->programs, (struct event_sink){ receive, recorder },
				  &recorder->buffers);
}

static void store_losses(struct recorder *recorder)
{
	struct losses losses = programs_take_losses(recorder->programs);
	struct event event = { .kind = EVENT_LOST,
			       .time_ns = MAX(losses.last_ns, recorder->journal.now_ns) };

	if (!losses.count)
		return;
	event.lost.count = losses.count;
	event.lost.duration_ns = losses.last_ns - MIN(losses.first_ns, losses.last_ns) + 1;
	event.lost.ended_ago_ns = event.time_ns - losses.last_ns;
	journal_check(&recorder->journal, merge_add(recorder->merge, &event, NULL));
	/* A name, a new process or a mapping may be among them. */
	VEC_FOR(process, recorder->processes) {
		map_free(&(*process)->naming.latest);
		deep_saw_loss(&(*process)->deep);
		(*process)->needs_look |= !(*process)->is_job;
	}
}

static bool is_job(void *recorder, pid_t pid)
{
	const struct process *process = process_find(recorder, pid);

	return process && process->is_job;
}

static int release(void *context, const struct event *event, const void *data)
{
	struct recorder *recorder = context;
	struct event amended;

	if (event->kind == EVENT_TASK_EXIT) {
		amended = *event;
		process_amend_exit(recorder, &amended);
		event = &amended;
	}
	if (event->kind == EVENT_JOB_DEVICE)
		counter_source_saw_job_on(recorder->counters, event->job_device.host_device);
	return interpret_event(recorder, event, data);
}

static void store_complaints(struct recorder *recorder)
{
	for (const char *complaint; (complaint = proxy_next_complaint());)
		journal_warning(&recorder->journal, 0, "%s", complaint);
}

/* Passes on the events up to `watermark_ns`, or up to `patience_ns` less if some are held up. */
static void pass_on(struct recorder *recorder, uint64_t watermark_ns, uint64_t patience_ns)
{
	struct journal *journal = &recorder->journal;
	uint64_t earliest_ns = watermark_ns - MIN(watermark_ns, patience_ns);
	bool is_starting = monotonic_ns() < recorder->newest_job_ns + START_UP_NS;
	uint64_t cpu_ns = is_starting ? recorder_cpu_ns() : 0;

	if (recorder->buffers) {
		journal_check(journal, buffers_drain(recorder->buffers, &watermark_ns));
		watermark_ns = MAX(watermark_ns, earliest_ns);
		store_losses(recorder);
	}
	processes_update(recorder);
	native_stacks_drain(recorder->native_stacks);
	journal_check(journal, merge_release(recorder->merge, watermark_ns,
					     (struct event_sink){ release, recorder }));
	journal->now_ns = MAX(journal->now_ns, watermark_ns);
	counter_source_drain(recorder->counters, is_job, recorder);
	store_complaints(recorder);
	if (is_starting && recorder_cpu_ns() - cpu_ns >= BURST_NS)
		recorder->status.settled_ns = monotonic_ns();
}

static bool lacks_samples(const struct recorder *recorder)
{
	VEC_FOR(process, recorder->processes) {
		if ((*process)->is_job && !(*process)->queue_samples &&
		    job_owns_queues(recorder, (*process)->pid))
			return true;
	}
	return false;
}

/* So that whatever a job does once we say that we are recording is also sampled. */
static void await_samples(struct recorder *recorder)
{
	uint64_t until_ns = monotonic_ns() + FIRST_SAMPLE_NS;

	while (recorder->sampler && recorder->programs && monotonic_ns() < until_ns &&
	       lacks_samples(recorder)) {
		poll(NULL, 0, EAGER_TICK_MS);
		pass_on(recorder, monotonic_ns() - LATENESS_NS, HELD_UP_NS);
	}
}

static int start(struct recorder *recorder)
{
	const struct recorder_options *options = recorder->options;
	int err = options->skips_probes ? 0 : start_probes(recorder);

	if (!err && !options->skips_npu)
		err = queue_sampler_start(options->driver_procfs, options->queue_hz,
					  recorder->merge, &recorder->sampler);
	if (err)
		return err;
	recorder->started_ns = recorder->journal.now_ns = monotonic_ns();
	host_facts_begin(recorder);
	if (!options->skips_npu)
		err = counter_source_start(options, &recorder->journal, &recorder->counters);
	if (!err)
		err = discovery_start(recorder);
	if (!err)
		await_samples(recorder);
	return err ? err : recorder->journal.err;
}

int recorder_start(const struct recorder_options *options, struct event_sink sink,
		   struct recorder **out)
{
	struct recorder *recorder = calloc(1, sizeof(*recorder));
	int err;

	if (!recorder)
		return -ENOMEM;
	proxy_prepare();
	recorder->options = options;
	recorder->journal.sink = (struct event_sink){ light_steps_take, recorder };
	recorder->step_trace.next = sink;
	recorder->step_trace.trace = options->skips_probes ? NULL : trace_new();
	recorder->sample_hz = SAMPLE_HZ;
	recorder->merge = merge_new();
	recorder->symbolizer = symbolizer_new();
	err = recorder->merge && recorder->symbolizer &&
			      (recorder->step_trace.trace || options->skips_probes)
		      ? start(recorder)
		      : -ENOMEM;
	if (err) {
		recorder_free(recorder);
		return err;
	}
	*out = recorder;
	return 0;
}

static void do_chores(struct recorder *recorder)
{
	processes_reap(recorder);
	discovery_poll(recorder);
	for (size_t i = 0; i < recorder->processes.count; i++) {
		if (!recorder->processes.items[i]->gone_ns)
			job_refresh(recorder, recorder->processes.items[i]);
	}
	threads_prune(recorder);
	recorder->peer_lookups -= recorder->peer_lookups > 0;
}

static int tick_ms(const struct recorder *recorder)
{
	if (recorder->options->targets.awaits_npu && !recorder->status.saw_work)
		return EAGER_TICK_MS;
	return programs_read_user_memory(recorder->programs) ? TICK_MS : PYTHON_POLL_MS;
}

int recorder_tick(struct recorder *recorder)
{
	uint64_t now_ns;

	if (recorder->buffers)
		buffers_wait(recorder->buffers, tick_ms(recorder));
	else
		poll(NULL, 0, RESTING_TICK_MS);
	now_ns = monotonic_ns();
	pass_on(recorder, now_ns - LATENESS_NS, HELD_UP_NS);
	if (recorder->programs) {
		bursts_update(recorder);
		recorder->sample_hz = overhead_sample_hz(recorder);
		programs_sample_at(recorder->programs, recorder->sample_hz);
		recorder_affinity_update(&recorder->affinity, recorder->sampler,
					 recorder->sample_hz, now_ns);
		queue_sampler_quicken(recorder->sampler,
				      recorder->options->quickens &&
					      recorder->affinity.has_spare_cores);
		graphs_update(recorder);
	}
	usage_poll(recorder);
	if (now_ns >= recorder->next_chores_ns) {
		recorder->next_chores_ns = now_ns + CHORES_NS;
		do_chores(recorder);
	}
	return recorder->journal.err;
}

static void take_last_gauges(struct recorder *recorder)
{
	usage_store(recorder);
	VEC_FOR(process, recorder->processes) {
		if (!(*process)->is_job || (*process)->gone_ns)
			continue;
		framework_describe(recorder, *process);
		datasets_store(recorder, *process);
	}
}

int recorder_stop(struct recorder *recorder, enum end_reason why)
{
	static const char *const words[] = {
		[ENDED_BY_SIGNAL] = "signal",	  [ENDED_BY_EXIT] = "exit",
		[ENDED_BY_SCHEDULE] = "schedule", [ENDED_BY_DURATION] = "duration",
		[ENDED_BY_IDLENESS] = "idle",	  [ENDED_BY_STALL] = "stall"
	};
	uint64_t now_ns;

	take_last_gauges(recorder);
	now_ns = monotonic_ns();
	pass_on(recorder, now_ns, 0);
	if (recorder->programs)
		unfinished_store(recorder, now_ns);
	graphs_end(recorder);
	VEC_FOR(item, recorder->processes) {
		struct process *process = *item;

		light_steps_poll(recorder, process);
		if (process->python && !process->gone_ns &&
		    recorder_takes_stacks(recorder->options))
			python_process_end(process->python);
		if (!process->is_job || process_find(recorder, process->pid) != process)
			continue;
		if (why == ENDED_BY_IDLENESS && !process->gone_ns)
			journal_property(&recorder->journal, process->pid, PROPERTY_SILENT, "1");
		job_end(recorder, process);
		process_store_end(recorder, process);
	}
	store_complaints(recorder);
	counter_source_stop(recorder->counters);
	journal_property(&recorder->journal, 0, PROPERTY_ENDED, "%s", words[why]);
	host_facts_end(recorder);
	return recorder->journal.err;
}

void recorder_free(struct recorder *recorder)
{
	if (!recorder)
		return;
	counter_source_free(recorder->counters);
	VEC_FOR(process, recorder->processes)
		process_free(*process);
	recorder_affinity_end(&recorder->affinity);
	programs_free(recorder->programs);
	buffers_free(recorder->buffers);
	native_stacks_close(recorder->native_stacks);
	if (queue_sampler_stop(recorder->sampler))
		merge_free(recorder->merge);
	symbolizer_free(recorder->symbolizer);
	threads_free(recorder);
	trace_free(recorder->step_trace.trace);
	journal_free(&recorder->journal);
	VEC_FREE(recorder->processes);
	map_free(&recorder->process_by_pid);
	map_free(&recorder->interrupt_names);
	map_free(&recorder->strangers);
	free(recorder);
}

struct journal *recorder_journal(struct recorder *recorder)
{
	return &recorder->journal;
}

static bool has_used_queues(const struct process *process)
{
	MAP_FOR(slot, process->queue_positions) {
		if ((uint16_t)slot->value)
			return true;
	}
	return false;
}

struct recorder_status recorder_status(const struct recorder *recorder)
{
	struct recorder_status status = recorder->status;

	status.has_targets = !recorder->options->targets.pids.count;
	VEC_FOR(item, recorder->processes) {
		const struct process *process = *item;

		status.submissions += process->submissions;
		if (process->gone_ns)
			continue;
		status.has_targets |= process->is_job || process->is_head;
		status.jobs += process->is_job;
		status.started_jobs += !status.saw_work && has_used_queues(process);
		status.activity_ns = MAX(status.activity_ns, process->activity_ns);
	}
	return status;
}
