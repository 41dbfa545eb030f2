#include "user/arguments/counters.h"

#include <ctype.h>
#include <strings.h>

#include "hal/abi/device_records.h"
#include "user/arguments/values.h"
#include "user/cli/messages.h"
#include "user/record/recorder.h"

enum {
	OPTION_COUNTER_FREQ = 256,
	OPTION_SYS_DEVICES,
	OPTION_PROFILE_MEMORY,
	OPTION_SYS_IO,
	OPTION_IO_FREQ,
	OPTION_PROFILER_LEVEL,
	OPTION_AIC_METRICS,
	OPTION_AIC_FREQ,
	OPTION_AIC_MODE,
	OPTION_AI_CORE,
	OPTION_L2_CACHE,
	OPTION_HBM_DDR,
	OPTION_HARDWARE_MEM,
	OPTION_MEMORY_FREQ,
	OPTION_LLC,
	OPTION_PCIE,
	OPTION_INTERCONNECTION,
	OPTION_LINK_FREQ,
	OPTION_TASK_TIME,
};

/* What is settled only at the end, so that an option beats a preset wherever it stands. */
struct choices {
	int level;
	bool l2_cache, ai_core;
	bool names_group, names_memory, names_links;
};

static uint64_t parse_devices(char *text)
{
	uint64_t devices = 0;

	if (strcasecmp(text, "all") == 0)
		return UINT64_MAX;
	for (char *item; (item = option_next_item(&text));) {
		int64_t first, last;

		option_range("--sys-devices", item, &first, &last);
		if (last > MAX_DEVICE_ID)
			usage_error(
				"--sys-devices: '%s' is not valid; give all, or ids from 0 to %d",
				item, MAX_DEVICE_ID);
		for (; first <= last; first++)
			devices |= 1ULL << first;
	}
	return devices;
}

static enum pmu_group parse_group(const char *text)
{
	for (int group = 0; group < PMU_GROUPS; group++) {
		if (strcasecmp(text, pmu_group_name(group)) == 0)
			return group;
	}
	if (strcasecmp(text, "PipelineExecuteUtilization") == 0 ||
	    strncasecmp(text, "Custom:", 7) == 0) {
		warn_user("--aic-metrics=%s cannot be sampled, so PipeUtilization is.", text);
		return PMU_PIPE;
	}
	usage_error("--aic-metrics: '%s' is not valid; give PipeUtilization, "
		    "ArithmeticUtilization, Memory, MemoryL0, MemoryUB, ResourceConflictRatio, "
		    "L2Cache or MemoryAccess",
		    text);
}

static int parse_level(const char *text)
{
	bool is_named = strncasecmp(text, "level", 5) == 0 && isdigit((unsigned char)text[5]);

	return (int)option_integer("--profiler-level", is_named ? text + 5 : text, 0, 2);
}

/* The vendor's levels add what only the job's own runtime can tell. */
static bool parse_task_time(const char *text, struct argp_state *state)
{
	text = option_optional(text, state, (const char *const[]){ "l0", "l1", "l2", "l3", NULL });
	if (text && tolower((unsigned char)text[0]) == 'l' && text[1] >= '0' && text[1] <= '3' &&
	    !text[2])
		return true;
	return option_switch("--task-time", text, state);
}

static void settle(const struct choices *choices, struct recorder_options *recorder)
{
	struct counter_options *options = &recorder->counters;
	struct targets *targets = &recorder->targets;

	if (choices->l2_cache && options->pmu_group && options->pmu_group != PMU_L2_CACHE)
		warn_user("The cores count one group at a time, so --l2-cache is left out in "
			  "favour of --aic-metrics %s.",
			  pmu_group_name(options->pmu_group));
	else if (choices->l2_cache)
		options->pmu_group = PMU_L2_CACHE;
	else if (!choices->names_group && (choices->level >= 1 || choices->ai_core))
		options->pmu_group = PMU_PIPE;
	options->memory |= choices->level >= 2 && !choices->names_memory;
	if (choices->level >= 2 && !choices->names_links)
		options->pcie = options->hccs = true;
	targets->devices_only =
		options->devices && !targets->pids.count && !targets->all && !targets->cgroup;
	if (options->network && !options->poll_hz)
		usage_error("--sys-io is polled with the other counters; drop --counter-freq 0");
	if (recorder->skips_npu &&
	    (options->devices || options->network || counter_options_need_channels(options)))
		usage_error("device counters need the npu activity; add it to --activities");
}

static error_t parse_channel(int key, char *text, struct argp_state *state)
{
	struct counter_options *options = &((struct recorder_options *)state->input)->counters;
	struct choices *choices = state->hook;

	switch (key) {
	case OPTION_AIC_METRICS:
		options->pmu_group = parse_group(text);
		choices->names_group = true;
		break;
	case OPTION_AI_CORE:
		choices->ai_core = option_switch("--ai-core", text, state);
		choices->names_group |= !choices->ai_core;
		break;
	case OPTION_L2_CACHE:
		choices->l2_cache = option_switch("--l2-cache", text, state);
		break;
	case OPTION_HBM_DDR:
		options->memory = option_switch("--hbm-ddr", text, state);
		choices->names_memory = true;
		break;
	case OPTION_HARDWARE_MEM:
		options->memory = options->llc = option_switch("--sys-hardware-mem", text, state);
		choices->names_memory = true;
		break;
	case OPTION_LLC:
		options->llc = true;
		options->llc_writes = strcmp(text, "write") == 0;
		if (!options->llc_writes && strcmp(text, "read") != 0)
			usage_error("--llc-profiling: '%s' is not valid; give read or write", text);
		break;
	case OPTION_PCIE:
		options->pcie = option_switch("--pcie", text, state);
		choices->names_links |= !options->pcie;
		break;
	case OPTION_INTERCONNECTION:
		options->pcie = options->hccs = option_switch("--sys-interconnection", text, state);
		choices->names_links = true;
		break;
	case OPTION_TASK_TIME:
		options->task_time = parse_task_time(text, state);
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct recorder_options *recorder = state->input;
	struct counter_options *options = &recorder->counters;

	switch (key) {
	case ARGP_KEY_INIT:
		state->hook = calloc(1, sizeof(struct choices));
		return state->hook ? 0 : ENOMEM;
	case ARGP_KEY_END:
		settle(state->hook, recorder);
		break;
	case ARGP_KEY_FINI:
		free(state->hook);
		break;
	case OPTION_COUNTER_FREQ:
		options->poll_hz = option_integer("--counter-freq", text, 0, 100);
		break;
	case OPTION_SYS_DEVICES:
		options->devices = parse_devices(text);
		break;
	case OPTION_PROFILE_MEMORY:
		options->profiles_memory = option_switch("--profile-memory", text, state);
		break;
	case OPTION_SYS_IO:
		options->network = option_switch("--sys-io", text, state);
		break;
	case OPTION_IO_FREQ:
		options->network_hz = option_integer("--sys-io-sampling-freq", text, 1, 100);
		break;
	case OPTION_PROFILER_LEVEL:
		((struct choices *)state->hook)->level = parse_level(text);
		break;
	case OPTION_AIC_FREQ:
		options->core_hz = option_integer("--aic-freq", text, 1, 100);
		break;
	case OPTION_MEMORY_FREQ:
		options->memory_hz = option_integer("--sys-hardware-mem-freq", text, 1, 100);
		break;
	case OPTION_LINK_FREQ:
		options->link_hz = option_integer("--sys-interconnection-freq", text, 1, 50);
		break;
	case OPTION_AIC_MODE:
		if (strcmp(text, "task-based") == 0)
			warn_user("--aic-mode=task-based has no effect: from outside a job, the "
				  "cores can only be sampled.");
		else if (strcmp(text, "sample-based") != 0)
			usage_error("--aic-mode: '%s' is not valid; give sample-based", text);
		break;
	default:
		return parse_channel(key, text, state);
	}
	return 0;
}

#define SWITCH "on|off", OPTION_ARG_OPTIONAL
#define VENDORS_SPELLING NULL, OPTION_ALIAS, NULL, 0

const struct argp counter_argp = {
	.options =
		(const struct argp_option[]){
			{ "counter-freq", OPTION_COUNTER_FREQ, "HZ", 0,
			  "poll utilisation, memory and power this often; 0 is never (10)", 1 },
			{ "sys-devices", OPTION_SYS_DEVICES, "all|LIST", 0,
			  "the NPUs to read, by physical id; needs no job", 1 },
			{ "profile-memory", OPTION_PROFILE_MEMORY, SWITCH,
			  "follow each tensor for a few steps, and list the driver's allocations",
			  1 },
			{ "sys-io", OPTION_SYS_IO, SWITCH,
			  "the NPU's network: traffic, RoCE retries and pause frames", 1 },
			{ "sys-io-profiling", 0, VENDORS_SPELLING },
			{ "sys-io-sampling-freq", OPTION_IO_FREQ, "HZ", 0,
			  "samples of that, 1 to 100 (50)", 1 },
			{ NULL, 0, NULL, 0,
			  "Profiling channels, which shut other profilers out of the job's NPUs:",
			  2 },
			{ "profiler-level", OPTION_PROFILER_LEVEL, "0|1|2", 0,
			  "0: none; 1: PipeUtilization; 2: also memory and links (0)", 0 },
			{ "aic-metrics", OPTION_AIC_METRICS, "GROUP", 0,
			  "sample the AI Cores: PipeUtilization, ArithmeticUtilization, Memory, "
			  "MemoryL0, MemoryUB, ResourceConflictRatio, L2Cache or MemoryAccess",
			  0 },
			{ "aic-freq", OPTION_AIC_FREQ, "HZ", 0,
			  "samples of the cores, 1 to 100 (100)", 0 },
			{ "aic-mode", OPTION_AIC_MODE, "MODE", OPTION_HIDDEN, NULL, 0 },
			{ "ai-core", OPTION_AI_CORE, SWITCH | OPTION_HIDDEN, NULL, 0 },
			{ "l2-cache", OPTION_L2_CACHE, SWITCH, "the same as --aic-metrics L2Cache",
			  0 },
			{ "l2", 0, VENDORS_SPELLING },
			{ "hbm-ddr", OPTION_HBM_DDR, SWITCH, "memory bandwidth in bytes a second",
			  0 },
			{ "sys-hardware-mem", OPTION_HARDWARE_MEM, SWITCH,
			  "--hbm-ddr, and the cache of the device's CPUs (LLC)", 0 },
			{ "sys-hardware-mem-freq", OPTION_MEMORY_FREQ, "HZ", 0,
			  "samples of memory, 1 to 100 (50)", 0 },
			{ "llc-profiling", OPTION_LLC, "read|write", 0,
			  "which accesses to the LLC to count (read)", 0 },
			{ "pcie", OPTION_PCIE, SWITCH, "PCIe bandwidth", 0 },
			{ "sys-interconnection", OPTION_INTERCONNECTION, SWITCH,
			  "PCIe and HCCS bandwidth", 0 },
			{ "sys-interconnection-profiling", 0, VENDORS_SPELLING },
			{ "sys-interconnection-freq", OPTION_LINK_FREQ, "HZ", 0,
			  "samples of the links, 1 to 50 (50)", 0 },
			{ "task-time", OPTION_TASK_TIME, SWITCH,
			  "experimental: each task's device time, for exact starvation", 0 },
			{ 0 },
		},
	.parser = parse_option,
};
