/* Which device counters a recorder collects. */
#pragma once

#include "hal/abi/pmu.h"

#define DEFAULT_POLL_HZ 10

struct counter_options {
	unsigned poll_hz; /* 0: nothing is polled */
	/* A bit for each physical id. With none, all are polled and the jobs' get the channels. */
	uint64_t devices;
	enum pmu_group pmu_group;
	bool memory, llc, llc_writes, pcie, hccs, task_time;
	unsigned core_hz, memory_hz, link_hz, network_hz;
	bool network; /* it is polled, and needs no channel */
	bool profiles_memory;
	bool starts_released; /* no device is opened until counter_source_hold() says so */
};

#define DEFAULT_COUNTER_OPTIONS                                                                    \
	((struct counter_options){ .poll_hz = DEFAULT_POLL_HZ,                                     \
				   .core_hz = 100,                                                 \
				   .memory_hz = 50,                                                \
				   .link_hz = 50,                                                  \
				   .network_hz = 50 })

static inline bool counter_options_need_channels(const struct counter_options *options)
{
	return options->pmu_group || options->memory || options->llc || options->pcie ||
	       options->hccs || options->task_time;
}
