#include "user/record/recorder_affinity.h"

#include <string.h>

#define WINDOW_NS (60 * NS_PER_MS)
#define SPARE_CORES 3

static void move(struct recorder_affinity *affinity, struct queue_sampler *sampler,
		 const struct cpu_mask *mask)
{
	if (CPU_EQUAL_S(sizeof(*mask), mask->sets, affinity->used.sets))
		return;
	affinity->used = *mask;
	sched_setaffinity(0, sizeof(*mask), mask->sets);
	queue_sampler_move(sampler, mask->sets, sizeof(*mask));
}

void recorder_affinity_update(struct recorder_affinity *affinity, struct queue_sampler *sampler,
			      unsigned sample_hz, uint64_t now_ns)
{
	/* A CPU is busy if a job ran on it for half of the time. */
	uint64_t busy_samples = (now_ns - affinity->counted_ns) * sample_hz / NS_PER_S / 2;
	struct cpu_mask spare = affinity->allowed;

	if (!affinity->counted_ns) {
		sched_getaffinity(0, sizeof(affinity->allowed), affinity->allowed.sets);
		affinity->used = affinity->allowed;
		affinity->counted_ns = now_ns;
	}
	if (now_ns < affinity->counted_ns + WINDOW_NS)
		return;
	for (size_t cpu = 0; cpu < COURTESY_CPUS; cpu++) {
		if (affinity->samples[cpu] >= busy_samples)
			CPU_CLR_S(cpu, sizeof(spare), spare.sets);
	}
	move(affinity, sampler,
	     CPU_COUNT_S(sizeof(spare), spare.sets) ? &spare : &affinity->allowed);
	affinity->has_spare_cores = CPU_COUNT_S(sizeof(spare), spare.sets) >= SPARE_CORES;
	memset(affinity->samples, 0, sizeof(affinity->samples));
	affinity->counted_ns = now_ns;
}

void recorder_affinity_end(struct recorder_affinity *affinity)
{
	move(affinity, NULL, &affinity->allowed);
}
