#include "user/record/courtesy.h"

#include <string.h>

#define WINDOW_NS (60 * NS_PER_MS)

static void move(struct courtesy *courtesy, struct queue_sampler *sampler,
		 const struct cpu_mask *mask)
{
	if (CPU_EQUAL_S(sizeof(*mask), mask->sets, courtesy->used.sets))
		return;
	courtesy->used = *mask;
	sched_setaffinity(0, sizeof(*mask), mask->sets);
	queue_sampler_move(sampler, mask->sets, sizeof(*mask));
}

void courtesy_update(struct courtesy *courtesy, struct queue_sampler *sampler, unsigned sample_hz,
		     uint64_t now_ns)
{
	/* A CPU is busy if a job ran on it for half of the time. */
	uint64_t busy_samples = (now_ns - courtesy->counted_ns) * sample_hz / NS_PER_S / 2;
	struct cpu_mask spare = courtesy->allowed;

	if (!courtesy->counted_ns) {
		sched_getaffinity(0, sizeof(courtesy->allowed), courtesy->allowed.sets);
		courtesy->used = courtesy->allowed;
		courtesy->counted_ns = now_ns;
	}
	if (now_ns < courtesy->counted_ns + WINDOW_NS)
		return;
	for (size_t cpu = 0; cpu < COURTESY_CPUS; cpu++) {
		if (courtesy->samples[cpu] >= busy_samples)
			CPU_CLR_S(cpu, sizeof(spare), spare.sets);
	}
	move(courtesy, sampler,
	     CPU_COUNT_S(sizeof(spare), spare.sets) ? &spare : &courtesy->allowed);
	memset(courtesy->samples, 0, sizeof(courtesy->samples));
	courtesy->counted_ns = now_ns;
}

void courtesy_end(struct courtesy *courtesy)
{
	move(courtesy, NULL, &courtesy->allowed);
}
