#include "user/commands/watch_arguments.h"

#include <sys/stat.h>

#include "user/arguments/recorder.h"
#include "user/arguments/values.h"
#include "user/cli/messages.h"
#include "user/watch/profiler_config.h"

#define DEFAULT_HANG_NS (10 * NS_PER_S)
#define DEFAULT_COOL_DOWN_NS (300 * NS_PER_S)
#define DEFAULT_CAPTURE_NS (3 * NS_PER_S)
#define DEFAULT_HISTORY_NS (5 * NS_PER_S)
#define DEFAULT_METRICS_NS (2 * NS_PER_S)
#define DEFAULT_LIMIT_BYTES (1ULL << 30)

enum {
	OPTION_STEPS = 256,
	OPTION_HISTORY,
	OPTION_DURATION,
	OPTION_ON_STARVED,
	OPTION_ON_HANG,
	OPTION_ON_SLOW_STEP,
	OPTION_CONFIG,
	OPTION_COOL_DOWN,
	OPTION_CAPTURE_DURATION,
	OPTION_STORAGE_LIMIT,
	OPTION_METRICS_FILE,
	OPTION_METRICS_INTERVAL,
};

static const struct argp_option option_table[] = {
	{ "steps", OPTION_STEPS, NULL, 0,
	  "keep the probes on: count steps, find causes, and hold the last seconds", 1 },
	{ "history", OPTION_HISTORY, "SECONDS", 0, "with --steps, how much to hold (5)", 1 },
	{ "duration", OPTION_DURATION, "SECONDS", 0, "stop after this long", 1 },
	{ NULL, 0, NULL, 0, "When to capture:", 2 },
	{ "on-starved", OPTION_ON_STARVED, "PCT", 0,
	  "when a job starves its NPU for this share of the time", 0 },
	{ "on-hang", OPTION_ON_HANG, "SECONDS", 0,
	  "when pending work stands still this long; 0 is never (10)", 0 },
	{ "on-slow-step", OPTION_ON_SLOW_STEP, "FACTOR", 0,
	  "when a step takes this many times the median; needs --steps", 0 },
	{ "config", OPTION_CONFIG, "DIR", 0, "when DIR/profiler_config.json is edited", 0 },
	{ "cool-down", OPTION_COOL_DOWN, "SECONDS", 0,
	  "the least time between two captures of one --on option (300)", 0 },
	{ "cooldown", 0, NULL, OPTION_ALIAS | OPTION_HIDDEN, NULL, 0 },
	{ NULL, 0, NULL, 0, "What to write:", 3 },
	{ "output", 'o', "DIR", 0, "the folder for the captures of the --on options (this one)",
	  0 },
	{ "capture-duration", OPTION_CAPTURE_DURATION, "SECONDS", 0,
	  "without --steps, how long those record (3)", 0 },
	{ "storage-limit", OPTION_STORAGE_LIMIT, "SIZE", 0,
	  "delete our oldest captures in a folder beyond this size (1GB)", 0 },
	{ "metrics-file", OPTION_METRICS_FILE, "PATH", 0,
	  "keep Prometheus metrics in this file, for node_exporter", 0 },
	{ "metrics-interval", OPTION_METRICS_INTERVAL, "SECONDS", 0, "how often to write it (2)",
	  0 },
	{ 0 },
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct watch_options *options = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		for (int i = 0; i < 3; i++)
			state->child_inputs[i] = &options->recorder;
		break;
	case 'o':
		options->output = option_text("--output", text);
		break;
	case OPTION_STEPS:
		options->keeps_probes = true;
		break;
	case OPTION_HISTORY:
		options->history_ns = option_seconds("--history", text, 1, 600);
		break;
	case OPTION_DURATION:
		options->duration_ns = option_seconds("--duration", text, 0.1, 1e9);
		break;
	case OPTION_ON_STARVED:
		options->starved_share = option_percent("--on-starved", text, 1);
		break;
	case OPTION_ON_HANG:
		options->captures_hangs = option_duration("--on-hang", text, NS_PER_S) > 0;
		if (options->captures_hangs)
			options->hang_ns = option_seconds("--on-hang", text, 1, 86400);
		break;
	case OPTION_ON_SLOW_STEP:
		options->slow_factor = option_factor("--on-slow-step", text);
		break;
	case OPTION_CONFIG:
		options->config_folder = option_text("--config", text);
		break;
	case OPTION_COOL_DOWN:
		options->cool_down_ns = option_duration("--cool-down", text, NS_PER_S);
		break;
	case OPTION_CAPTURE_DURATION:
		options->capture_ns = option_seconds("--capture-duration", text, 0.5, 600);
		break;
	case OPTION_STORAGE_LIMIT:
		options->limit_bytes = option_size("--storage-limit", text);
		break;
	case OPTION_METRICS_FILE:
		options->metrics_path = option_text("--metrics-file", text);
		break;
	case OPTION_METRICS_INTERVAL:
		options->metrics_ns = option_seconds("--metrics-interval", text, 0.1, 3600);
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static void check(const struct watch_options *options)
{
	const char *metrics = options->metrics_path, *config = options->config_folder;
	struct stat status;

	if (!options->keeps_probes && (options->slow_factor > 0 || options->history_ns))
		usage_error("%s needs --steps, which keeps the probes on; add it",
			    options->history_ns ? "--history" : "--on-slow-step");
	if (!options->keeps_probes && options->recorder.skips_npu)
		usage_error("without --steps, `watch` sees only the npu activity; add it to "
			    "--activities");
	if (config &&
	    (stat(config, &status) == 0 ? S_ISREG(status.st_mode)
					: strcmp(basename(config), PROFILER_CONFIG_NAME) == 0))
		usage_error(
			"--config: %s is a file; give the folder that holds " PROFILER_CONFIG_NAME,
			config);
	/* It is replaced by renaming, which would do away with a device. */
	if (metrics && (metrics[strlen(metrics) - 1] == '/' ||
			(stat(metrics, &status) == 0 && !S_ISREG(status.st_mode))))
		usage_error(
			"--metrics-file: %s is no plain file; give one such as DIR/msprof-bpf.prom",
			metrics);
}

void watch_arguments_parse(int argc, char **argv, struct watch_options *options)
{
	const struct argp_child children[] = {
		{ &target_argp, 0, "Which jobs (all, by default):", 4 },
		{ &probe_argp, 0, "What a capture observes:", 5 },
		{ &driver_argp, 0, "The driver:", 9 },
		{ 0 },
	};
	const struct argp argp = {
		.options = option_table,
		.parser = parse_option,
		.children = children,
		.doc = "Stays resident, and captures a job when it starves or hangs. Without "
		       "--steps, it places no probe until then. Needs root.",
	};

	*options = (struct watch_options){
		.output = ".",
		.captures_hangs = true,
		.hang_ns = DEFAULT_HANG_NS,
		.cool_down_ns = DEFAULT_COOL_DOWN_NS,
		.capture_ns = DEFAULT_CAPTURE_NS,
		.metrics_ns = DEFAULT_METRICS_NS,
		.limit_bytes = DEFAULT_LIMIT_BYTES,
	};
	recorder_options_init(&options->recorder);
	options->recorder.most_overhead = 0;
	parse_arguments(&argp, 0, argc, argv, options);
	options->standing_overhead = options->recorder.most_overhead ?: STANDING_OVERHEAD;
	options->recorder.most_overhead = options->recorder.most_overhead ?: DEFAULT_OVERHEAD;
	check(options);
	targets_default_to_all(&options->recorder.targets);
	if (options->keeps_probes && !options->history_ns)
		options->history_ns = DEFAULT_HISTORY_NS;
}
