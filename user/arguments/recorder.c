#include "user/arguments/recorder.h"

#include <strings.h>

#include "user/arguments/counters.h"
#include "user/arguments/host.h"
#include "user/arguments/values.h"
#include "user/cli/messages.h"

#define MAX_RANK 1048576

enum {
	OPTION_CGROUP = 256,
	OPTION_RANKS,
	OPTION_ASCEND_ROOT,
	OPTION_DRIVER_PROCFS,
	OPTION_ACTIVITIES,
	OPTION_WITH_STACK,
	OPTION_NO_STACKS,
	OPTION_RECORD_SHAPES,
	OPTION_OP_ATTR,
	OPTION_WITH_FLOPS,
	OPTION_WITH_MODULES,
	OPTION_PROBE,
	OPTION_PROBE_THRESHOLD,
	OPTION_STEP_PROBE,
	OPTION_NO_SEND_PROBE,
	OPTION_MAX_OVERHEAD,
	OPTION_BUFFER_SIZE,
};

static void parse_pids(char *text, pid_list *pids)
{
	for (char *item; (item = option_next_item(&text));) {
		pid_t pid = (pid_t)option_integer("--pid", item, 1, INT32_MAX);

		if (!pid_list_has(pids, pid) && VEC_PUSH(*pids, pid))
			exit(exit_status_of(-ENOMEM));
	}
}

static void parse_ranks(char *text, pid_list *ranks)
{
	for (char *item; (item = option_next_item(&text));) {
		int64_t first, last;

		option_range("--ranks", item, &first, &last);
		if (last > MAX_RANK)
			usage_error("--ranks: '%s' is too many; give a list such as 0,4-7", item);
		for (; first <= last; first++) {
			if (VEC_PUSH(*ranks, (pid_t)first))
				exit(exit_status_of(-ENOMEM));
		}
	}
}

static void parse_activities(char *text, struct recorder_options *options)
{
	options->skips_cpu = options->skips_npu = true;
	for (char *item; (item = option_next_item(&text));) {
		if (strcasecmp(item, "cpu") == 0)
			options->skips_cpu = false;
		else if (strcasecmp(item, "npu") == 0)
			options->skips_npu = false;
		else
			usage_error("--activities: '%s' is not valid; give cpu, npu or cpu,npu",
				    item);
	}
}

static void parse_probe(const char *option, const char *text, struct user_probe *probe)
{
	const char *colon = strrchr(text, ':');

	if (!colon || colon == text || !colon[1] || colon[-1] == ':')
		usage_error("%s: '%s' is not valid; give LIBRARY:SYMBOL, such as libfoo.so:bar, "
			    "with a C++ name in its mangled form",
			    option, text);
	free(probe->library);
	*probe = (struct user_probe){ text, strndup(text, colon - text), colon + 1 };
	if (!probe->library)
		exit(exit_status_of(-ENOMEM));
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct recorder_options *options = state->input;

	switch (key) {
	case 'p':
		parse_pids(text, &options->targets.pids);
		break;
	case 'a':
		options->targets.all = true;
		break;
	case OPTION_CGROUP:
		options->targets.cgroup = option_text("--cgroup", text);
		break;
	case OPTION_RANKS:
		parse_ranks(text, &options->targets.ranks);
		break;
	case OPTION_ASCEND_ROOT:
		options->ascend_root = option_text("--ascend-root", text);
		break;
	case OPTION_DRIVER_PROCFS:
		options->driver_procfs = option_text("--driver-procfs", text);
		break;
	case OPTION_ACTIVITIES:
		parse_activities(text, options);
		break;
	case OPTION_WITH_STACK:
		options->with_stack = true;
		break;
	case OPTION_NO_STACKS:
		options->skips_stacks = true;
		break;
	case OPTION_RECORD_SHAPES:
	case OPTION_OP_ATTR:
	case OPTION_WITH_FLOPS:
		options->plan.skips[GROUP_SHAPES] = false;
		options->with_attributes |= key == OPTION_OP_ATTR;
		break;
	case OPTION_WITH_MODULES:
		options->with_modules = true;
		break;
	case OPTION_PROBE:
		if (options->plan.timed_count == USER_PROBES)
			usage_error("--probe: give at most %d functions", USER_PROBES);
		parse_probe("--probe", text, &options->plan.timed[options->plan.timed_count++]);
		break;
	case OPTION_PROBE_THRESHOLD:
		options->probe_threshold_ns = option_duration("--probe-threshold", text, NS_PER_MS);
		break;
	case OPTION_STEP_PROBE:
		parse_probe("--step-probe", text, &options->plan.step);
		break;
	case OPTION_NO_SEND_PROBE:
		options->plan.skips[GROUP_SENDS] = options->plan.skips[GROUP_NAMES] = true;
		break;
	case OPTION_MAX_OVERHEAD:
		options->most_overhead = option_percent("--max-overhead", text, 0.01);
		break;
	case OPTION_BUFFER_SIZE:
		options->buffer_bytes = option_size("--buffer-size", text);
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static void check_deep_options(const struct recorder_options *options)
{
	const bool *skips = options->plan.skips;

	if (options->with_modules && !recorder_takes_stacks(options))
		usage_error("--with-modules needs Python stacks; drop --no-stacks, and keep cpu in "
			    "--activities");
	if (skips[GROUP_SENDS] && (!skips[GROUP_SHAPES] || options->with_modules))
		usage_error("shapes, FLOPs and modules belong to single launches; drop "
			    "--no-send-probe");
}

static error_t parse_probe_option(int key, char *text, struct argp_state *state)
{
	struct recorder_options *options = state->input;

	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = state->child_inputs[1] = options;
	if (key == ARGP_KEY_END && options->with_stack && options->skips_cpu)
		usage_error("--with-stack needs the cpu activity; add it to --activities");
	if (key == ARGP_KEY_END && options->with_stack && options->skips_stacks)
		usage_error("give only one of --with-stack and --no-stacks");
	if (key == ARGP_KEY_END) {
		check_deep_options(options);
		recorder_options_settle(options);
	}
	return parse_option(key, text, state);
}

const struct argp target_argp = {
	.options =
		(const struct argp_option[]){
			{ "pid", 'p', "PID[,PID]", 0, "these processes, and the jobs under them",
			  0 },
			{ "all", 'a', NULL, 0,
			  "every NPU job on this host, also those that start later", 0 },
			{ "cgroup", OPTION_CGROUP, "PATH", 0,
			  "every NPU job in this cgroup or below it", 0 },
			{ "ranks", OPTION_RANKS, "LIST", 0,
			  "of those, only these ranks, as in 0,4-7", 0 },
			{ 0 },
		},
	.parser = parse_option,
};

const struct argp driver_argp = {
	.options =
		(const struct argp_option[]){
			{ "ascend-root", OPTION_ASCEND_ROOT, "DIR", 0,
			  "where the driver is installed (/usr/local/Ascend)", 0 },
			{ "driver-procfs", OPTION_DRIVER_PROCFS, "DIR", 0,
			  "the folder that holds trs_core and trs_chan (/proc)", 0 },
			{ 0 },
		},
	.parser = parse_option,
};

const struct argp probe_argp = {
	.options =
		(const struct argp_option[]){
			{ "activities", OPTION_ACTIVITIES, "cpu,npu", 0,
			  "cpu: threads and causes; npu: queue state and counters (both)", 0 },
			{ "with-stack", OPTION_WITH_STACK, NULL, 0,
			  "add native frames to the Python stacks of CPU samples", 0 },
			{ "no-stacks", OPTION_NO_STACKS, NULL, 0, "take no Python stacks", 0 },
			{ "record-shapes", OPTION_RECORD_SHAPES, NULL, 0,
			  "read each kernel's shapes, types, formats and cores", 0 },
			{ "op-attr", OPTION_OP_ATTR, NULL, 0,
			  "the same, with its attributes where they can be read", 0 },
			{ "record-op-args", 0, NULL, OPTION_ALIAS, NULL, 0 },
			{ "with-flops", OPTION_WITH_FLOPS, NULL, 0,
			  "read the shapes, which give the FLOPs of matmuls, convolutions and "
			  "attention",
			  0 },
			{ "with-modules", OPTION_WITH_MODULES, NULL, 0,
			  "find the line and the module that launch each operator", 0 },
			{ "probe", OPTION_PROBE, "LIB:SYMBOL", 0,
			  "time a native function; may be repeated", 0 },
			{ "probe-threshold", OPTION_PROBE_THRESHOLD, "MS", 0,
			  "keep only calls of --probe that take this long (0)", 0 },
			{ "step-probe", OPTION_STEP_PROBE, "LIB:SYMBOL", 0,
			  "a native function that is called once between steps", 0 },
			{ "no-send-probe", OPTION_NO_SEND_PROBE, NULL, 0,
			  "put no probe on the send path; use the queues' counters", 0 },
			{ "max-overhead", OPTION_MAX_OVERHEAD, "PCT", 0,
			  "probe in bursts where a job would be slowed by more than this (record: "
			  "5; top, watch --steps: 1)",
			  0 },
			{ "buffer-size", OPTION_BUFFER_SIZE, "SIZE", 0,
			  "the most memory for all CPUs' event buffers (256MB)", 0 },
			{ 0 },
		},
	.parser = parse_probe_option,
	.children =
		(const struct argp_child[]){
			{ &host_argp, 0, NULL, 0 },
			{ &counter_argp, 0, "Device counters:", 0 },
			{ 0 },
		},
};

void targets_default_to_all(struct targets *targets)
{
	if (targets->pids.count && (targets->all || targets->cgroup))
		usage_error("give only one of -p, -a and --cgroup");
	targets->all |= !targets->pids.count && !targets->cgroup;
}
