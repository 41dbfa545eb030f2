#include "hal/live/queue_files.h"
#include "user/cli/messages.h"
#include "user/cli/relay.h"
#include "user/cli/signals.h"
#include "user/cli/suspension.h"
#include "user/commands/commands.h"
#include "user/commands/watch_arguments.h"
#include "user/watch/metrics.h"
#include "user/watch/requests.h"
#include "user/watch/store.h"

/* Enough for a starved share to within a tenth, and for 8 jobs on 1% of a core. */
#define RESTING_QUEUE_HZ 16
#define ASSESS_NS NS_PER_S

struct watch {
	struct watcher watcher;
	struct requests requests;
	struct metrics_file metrics;
};

static int check_folder(const char *path, uint64_t limit_bytes)
{
	struct store store;
	int err = store_open(&store, path, limit_bytes);

	if (!err)
		err = store_tidy(&store);
	store_close(&store);
	return err;
}

static int prepare(struct watch *watch)
{
	const struct watch_options *options = &watch->watcher.options;
	int err = recorder_check(&options->recorder);

	if (!err && options->config_folder)
		err = requests_open(&watch->requests, options->config_folder);
	if (!err && options->metrics_path)
		err = metrics_file_open(&watch->metrics, options->metrics_path);
	if (!err &&
	    (options->captures_hangs || options->starved_share > 0 || options->slow_factor > 0))
		err = check_folder(options->output, options->limit_bytes);
	return err;
}

static int stop_at_first(void *context, int pid, int device)
{
	(void)context, (void)pid, (void)device;
	return 1;
}

static int start(struct watch *watch)
{
	struct watcher *watcher = &watch->watcher;
	const struct watch_options *options = &watcher->options;
	struct monitor_options *wanted = &watcher->monitor_options;
	int err = queue_owners_list(options->recorder.driver_procfs, 0, stop_at_first, NULL);

	/* At boot, the driver may be loaded after us. */
	if (err < 0)
		warn_user("no queue state can be read under %s/trs_core (%s), so no job is seen to "
			  "starve or hang until it can. Check --driver-procfs",
			  options->recorder.driver_procfs, strerror(-err));
	*wanted = (struct monitor_options){ options->recorder, options->history_ns,
					    options->hang_ns, ASSESS_NS };
	wanted->recorder.most_overhead = options->standing_overhead;
	if (!options->keeps_probes) {
		wanted->recorder.skips_probes = true;
		wanted->recorder.plan = (struct probe_plan){ 0 };
		wanted->recorder.queue_hz = RESTING_QUEUE_HZ;
		/* Channels are exclusive, so they are for captures only. */
		wanted->recorder.counters = (struct counter_options){
			.poll_hz = options->metrics_path && options->recorder.counters.poll_hz,
			.devices = options->recorder.counters.devices,
		};
	}
	recorder_options_stand(&wanted->recorder);
	/* The driver's installer skips its hot reset while any process has a device open. */
	wanted->recorder.counters.starts_released = true;
	err = monitor_start(&watcher->monitor, wanted);
	if (!err && options->metrics_path)
		err = metrics_file_write(&watch->metrics, watcher, true);
	if (!err)
		progress("Watching %zu job%s%s, %s; Ctrl-C stops.", watcher->monitor.jobs.count,
			 watcher->monitor.jobs.count == 1 ? "" : "s",
			 options->recorder.targets.pids.count ? "" : " and any that start later",
			 options->keeps_probes ? "with the probes on" : "with no probe");
	return err;
}

static int run(struct watch *watch)
{
	struct watcher *watcher = &watch->watcher;
	const struct watch_options *options = &watcher->options;
	uint64_t end_ns = options->duration_ns ? monotonic_ns() + options->duration_ns : UINT64_MAX;
	int err = 0;

	if (options->keeps_probes)
		suspension_limit(end_ns);
	while (!err && !stop_requested() && monotonic_ns() < end_ns &&
	       monitor_has_targets(&watcher->monitor)) {
		err = monitor_tick(&watcher->monitor);
		if (!err)
			err = triggers_poll(watcher);
		if (!err && options->config_folder)
			err = requests_poll(&watch->requests, watcher);
		/* A full disk must not end the watching. */
		if (options->metrics_path &&
		    watcher->monitor.now_ns >= watch->metrics.written_ns + options->metrics_ns)
			metrics_file_write(&watch->metrics, watcher, true);
	}
	for (enum trigger trigger = 0; trigger < TRIGGERS; trigger++)
		capture_task_stop(&watcher->tasks[trigger]);
	if (options->metrics_path)
		metrics_file_write(&watch->metrics, watcher, false);
	return err;
}

int command_watch(int argc, char **argv)
{
	struct watch watch = { 0 };
	int err;

	watch_arguments_parse(argc, argv, &watch.watcher.options);
	signals_catch();
	relay_start();
	if (watch.watcher.options.keeps_probes)
		suspension_limit(UINT64_MAX);
	err = prepare(&watch);
	if (!err)
		err = start(&watch);
	if (!err)
		err = run(&watch);
	requests_close(&watch.requests);
	metrics_file_close(&watch.metrics);
	monitor_free(&watch.watcher.monitor);
	async_close_wait();
	suspension_allow();
	recorder_options_free(&watch.watcher.options.recorder);
	return exit_status_of(err);
}
