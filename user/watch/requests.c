#include "user/watch/requests.h"

#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "user/cli/messages.h"
#include "user/export/export.h"

#define MAX_WAITING 16
/* A job that has only just started may take this long to be found. */
#define DISCOVERY_NS (2 * NS_PER_S)
/* The probes of a capture go in this long before its step is expected. */
#define LEAD_NS (3 * NS_PER_S)
#define LEAD_STEPS 2
#define TOGETHER_NS (10 * NS_PER_S)
#define STEP_TIMEOUT_NS (300 * NS_PER_S)
#define NO_CAPTURE "no capture is taken for this edit: "

int requests_open(struct requests *requests, const char *folder)
{
	return config_file_open(&requests->file, folder);
}

static void stop_awaiting(struct requests *requests)
{
	if (requests->awaited.items)
		close(requests->steps_pipe);
	VEC_FREE(requests->awaited);
}

static void drop_first(struct requests *requests)
{
	profiler_config_free(&requests->waiting.items[0].config);
	VEC_DROP_FRONT(requests->waiting, 1);
}

void requests_close(struct requests *requests)
{
	while (requests->waiting.count)
		drop_first(requests);
	VEC_FREE(requests->waiting);
	stop_awaiting(requests);
	config_file_close(&requests->file);
}

static bool is_chosen(const struct profiler_config *config, const struct live_job *live)
{
	VEC_FOR(rank, config->ranks) {
		if (*rank == job_rank(live->job))
			return true;
	}
	return !config->is_rank;
}

static bool has_passed(const struct profiler_config *config, const struct live_job *live)
{
	/* Step `step_count` is under way once the job has begun to work. */
	return config->start_step != NEXT_STEP && live->worked_ns &&
	       live->step_count >= config->start_step;
}

/* How long until the probes must be in for the job's first step that is to be kept. */
static double time_left_ns(const struct profiler_config *config, const struct live_job *live)
{
	int64_t steps = config->start_step + config->warmup - live->step_count - LEAD_STEPS;

	if (steps <= 0)
		return 0;
	if (!live->worked_ns)
		return INFINITY;
	/* A job's first steps are found all at once, so one of unknown pace may be far on. */
	return (double)steps * (isnan(live->figures.step_ns) ? NS_PER_MS : live->figures.step_ns);
}

enum ruling {
	WAIT,
	START,
	DROP
};

static enum ruling drop_step_number(const struct profiler_config *config)
{
	if (config->is_mindspores) {
		warn_user(NO_CAPTURE "MindSpore's start_step needs `watch --steps`, as steps are "
				     "not counted without it");
		return DROP;
	}
	warn_user(NO_CAPTURE "start_step %" PRId64 " %s; give -1 for the next step",
		  config->start_step,
		  config->start_step ? "needs `watch --steps`, as steps are not counted without it"
				     : "has passed, and any step number needs `watch --steps`");
	return DROP;
}

static enum ruling rule_on(struct request *request, const struct watcher *watcher)
{
	const struct profiler_config *config = &request->config;
	const struct live_job *late = NULL;
	bool has_job = false, is_due = config->start_step == NEXT_STEP;

	if (config->is_off)
		return DROP;
	if (!is_due && !watcher->options.keeps_probes)
		return drop_step_number(config);
	VEC_FOR(live, watcher->monitor.jobs) {
		if (!is_chosen(config, live))
			continue;
		if (has_passed(config, live) && !request->is_accepted) {
			late = live;
			continue;
		}
		has_job = true;
		is_due |= time_left_ns(config, live) <= LEAD_NS;
	}
	if (has_job && !is_due && !request->is_accepted)
		progress("Waiting for step %" PRId64 ".",
			 config->start_step + config->is_mindspores);
	request->is_accepted |= has_job;
	if (has_job)
		return is_due ? START : WAIT;
	if (late)
		warn_user(NO_CAPTURE "start_step %" PRId64 " has passed, as %s is at step %" PRId64
				     "; give a later one%s",
			  config->start_step + config->is_mindspores, word_job(late->job).text,
			  late->step_count + config->is_mindspores,
			  config->is_mindspores ? "" : ", or -1 for the next");
	else if (watcher->monitor.now_ns < request->made_ns + DISCOVERY_NS)
		return WAIT;
	else
		warn_user(NO_CAPTURE "%s",
			  config->is_rank ? "no running job has a rank in rank_list; mend "
					    "the list, or set is_rank to false"
					  : "no NPU job is running; save it again when one is");
	return DROP;
}

static void choose_sources(const struct profiler_config *config, struct recorder_options *recorder)
{
	struct counter_options *counters = &recorder->counters;

	recorder->skips_cpu = !config->cpu;
	recorder->skips_npu = !config->npu;
	recorder->with_stack = config->cpu && (recorder->with_stack || config->with_stack);
	if (config->with_stack && !config->cpu)
		warn_user(PROFILER_CONFIG_NAME
			  ": with_stack is left out: it needs CPU in activities");
	if (config->pmu_group)
		counters->pmu_group = config->pmu_group;
	counters->profiles_memory |= config->profile_memory;
	counters->network |= config->sys_io;
	counters->poll_hz = counters->poll_hz ?: counters->network ? DEFAULT_POLL_HZ : 0;
	recorder->data_process |= config->data_process;
	recorder->parallel_strategy |= config->parallel_strategy;
	recorder->usage_parts |= config->usage_parts;
	if (config->included_domains.length)
		recorder->domains =
			(struct domain_filter){ .included = config->included_domains.text };
	else if (config->excluded_domains.length)
		recorder->domains =
			(struct domain_filter){ .excluded = config->excluded_domains.text };
	counters->memory |= config->level >= 2;
	if (config->level >= 2 || config->sys_interconnection)
		counters->pcie = counters->hccs = true;
	if (!config->npu && counter_options_need_channels(counters))
		warn_user(PROFILER_CONFIG_NAME
			  ": counters are left out: they need NPU in activities");
}

static void choose_depth(const struct profiler_config *config, struct recorder_options *recorder)
{
	bool *skips = recorder->plan.skips;

	recorder->with_attributes |= config->op_attr;
	if (config->record_shapes || config->op_attr || config->level > 0)
		skips[GROUP_SHAPES] = skips[GROUP_SENDS];
	if (config->with_modules)
		recorder->with_modules = !skips[GROUP_SENDS];
	if (skips[GROUP_SENDS] &&
	    (config->record_shapes || config->op_attr || config->with_modules))
		warn_user(PROFILER_CONFIG_NAME
			  ": shapes and modules are left out: run watch without --no-send-probe");
	if (!recorder->with_modules || recorder_takes_stacks(recorder))
		return;
	recorder->with_modules = false;
	warn_user(PROFILER_CONFIG_NAME ": with_modules is left out: it needs CPU in activities, "
				       "and watch without --no-stacks");
}

static int apply(const struct profiler_config *config, struct capture_order *order)
{
	int err = 0;

	choose_sources(config, &order->recorder);
	choose_depth(config, &order->recorder);
	recorder_options_settle(&order->recorder);
	order->filter = (struct step_filter_options){
		.schedule = { .warmup = config->warmup, .active = config->active, .repeat = 1 },
		.step_timeout_ns = STEP_TIMEOUT_NS,
	};
	if (config->analyse)
		order->export_formats = (config->exports_text ? EXPORT_ASCEND : 0) |
					(config->exports_db ? EXPORT_DB : 0);
	for (const cJSON *item = config->metadata ? config->metadata->child : NULL; item && !err;
	     item = item->next) {
		char *json = cJSON_PrintUnformatted(item);

		err = json ? user_metadata_add(&order->metadata, item->string, json, true)
			   : -ENOMEM;
		cJSON_free(json);
	}
	return err;
}

/* Ranks reach a step together. Another job may be hours from its own step of that number. */
static bool is_about_to_reach(const struct profiler_config *config, const struct live_job *live)
{
	double left_ns = time_left_ns(config, live);

	return live->step_count < config->start_step + config->warmup + config->active &&
	       left_ns <= fmax(TOGETHER_NS, LEAD_STEPS * live->figures.step_ns);
}

static int choose_jobs(struct requests *requests, const struct monitor *monitor,
		       struct capture_order *order)
{
	const struct profiler_config *config = &requests->waiting.items[0].config;
	int64_t first = config->start_step + config->warmup;
	int err = 0;

	VEC_FOR(live, monitor->jobs) {
		if (err || !is_chosen(config, live) ||
		    (config->start_step != NEXT_STEP && !is_about_to_reach(config, live)))
			continue;
		err = order_add_suspect(order, live);
		if (!err && config->start_step != NEXT_STEP)
			err = VEC_PUSH(requests->awaited,
				       (struct awaited_job){ live->pid, first,
							     first + config->active - 1 });
	}
	return err;
}

/* The job's own folder is no place for root to write, so a relative path starts at the config. */
static char *folder_for(const struct requests *requests, const char *prof_dir)
{
	char *path;

	if (prof_dir && *prof_dir == '/')
		return strdup(prof_dir);
	if (!prof_dir || strcmp(prof_dir, "./") == 0)
		return strdup(requests->file.folder);
	return asprintf(&path, "%s/%s", requests->file.folder, prof_dir) < 0 ? NULL : path;
}

static int start(struct requests *requests, struct watcher *watcher)
{
	const struct profiler_config *config = &requests->waiting.items[0].config;
	struct capture_order order = watcher_new_order(watcher, TRIGGER_CONFIG);
	char *folder = folder_for(requests, config->prof_dir);
	int ends[2] = { -1, -1 };
	int err = folder ? choose_jobs(requests, &watcher->monitor, &order) : -ENOMEM;

	if (!err && requests->awaited.count && pipe2(ends, O_CLOEXEC | O_NONBLOCK))
		err = -errno;
	order.steps_pipe = ends[0];
	requests->steps_pipe = ends[1];
	order.folder = folder;
	if (!err)
		err = apply(config, &order);
	if (!err && !order.suspect_count) {
		warn_user(NO_CAPTURE
			  "its steps went by before they were found; give a later start_step");
	} else if (!err) {
		progress("Capturing: " PROFILER_CONFIG_NAME " asks for %" PRId64
			 " step%s of %zu job%s.",
			 config->active, config->active == 1 ? "" : "s", order.suspect_count,
			 order.suspect_count == 1 ? "" : "s");
		capture_task_start(&watcher->tasks[TRIGGER_CONFIG], &order, &watcher->counts);
	}
	if (ends[0] >= 0)
		close(ends[0]);
	VEC_FREE(order.recorder.targets.pids);
	user_metadata_free(&order.metadata);
	free(folder);
	return err;
}

/* Returns whether it is still awaited. What a full pipe refuses is sent the next time. */
static bool send_steps(struct awaited_job *awaited, const struct live_job *live, int pipe)
{
	VEC_FOR(step, live->steps) {
		struct event event = { .kind = EVENT_STEP, .pid = live->pid };

		if (step->index < awaited->next_step || step->index > awaited->last_step)
			continue;
		event.step.start_ns = step->start_ns;
		event.step.end_ns = step->end_ns;
		event.step.index = step->index;
		event.step.source = stepper_source(live->stepper);
		if (write(pipe, &event, sizeof(event)) < 0)
			return true;
		awaited->next_step = step->index + 1;
	}
	return live->step_count <= awaited->last_step;
}

static void serve_awaited(struct requests *requests, const struct watcher *watcher)
{
	bool awaits = false;

	VEC_FOR(awaited, requests->awaited) {
		const struct live_job *live = monitor_job(&watcher->monitor, awaited->pid);

		awaits |= live && send_steps(awaited, live, requests->steps_pipe);
	}
	if (!awaits || !watcher->tasks[TRIGGER_CONFIG].child)
		stop_awaiting(requests);
}

static int take_edit(struct requests *requests, uint64_t now_ns)
{
	struct request request = { .made_ns = now_ns };

	if (!config_file_poll(&requests->file, now_ns, &request.config))
		return 0;
	if (requests->waiting.count == MAX_WAITING ||
	    (requests->waiting.count && requests->waiting.items[0].is_accepted)) {
		warn_user(
			"this edit takes the place of an earlier one, whose capture had not begun");
		drop_first(requests);
	}
	if (VEC_PUSH(requests->waiting, request) == 0)
		return 0;
	profiler_config_free(&request.config);
	return -ENOMEM;
}

int requests_poll(struct requests *requests, struct watcher *watcher)
{
	struct capture_task *task = &watcher->tasks[TRIGGER_CONFIG];
	int err = take_edit(requests, watcher->monitor.now_ns);
	struct capture_outcome outcome;
	enum ruling ruling;

	capture_task_reap(task, &watcher->counts, &outcome);
	serve_awaited(requests, watcher);
	if (err || task->child || !requests->waiting.count)
		return err;
	ruling = rule_on(requests->waiting.items, watcher);
	if (ruling == START)
		err = start(requests, watcher);
	if (ruling != WAIT)
		drop_first(requests);
	return err;
}
