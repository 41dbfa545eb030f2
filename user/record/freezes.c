#include "user/record/freezes.h"

#include "analysis/capture/event_kinds.h"
#include "hal/live/clock.h"

#define POLL_NS (10 * NS_PER_MS)

void freezes_locate(struct freezes *freezes, pid_t pid)
{
	freezer_find(&freezes->freezer, pid);
}

void freezes_poll(struct freezes *freezes)
{
	struct freeze *last = &freezes->recent[(freezes->count - 1) % KEPT_FREEZES];
	bool was_frozen = last->at_most.end_ns == UINT64_MAX;
	uint64_t now_ns = monotonic_ns();

	if (now_ns < freezes->polled_ns + POLL_NS)
		return;
	if (!freezer_is_frozen(&freezes->freezer)) {
		if (was_frozen)
			last->at_most.end_ns = now_ns;
	} else if (was_frozen) {
		last->seen.end_ns = now_ns;
	} else {
		freezes->recent[freezes->count++ % KEPT_FREEZES] =
			(struct freeze){ { now_ns, monotonic_ns() },
					 { freezes->polled_ns, UINT64_MAX } };
	}
	freezes->polled_ns = now_ns;
}

bool freezes_explain(const struct freezes *freezes, const struct event *off_cpu)
{
	uint64_t start_ns = freezes->count ? event_reach(off_cpu).start_ns : 0;
	struct interval blocked = { start_ns, start_ns + off_cpu->off_cpu.blocked_ns };
	uint64_t frozen_ns = 0;

	for (size_t i = 0; i < MIN(freezes->count, KEPT_FREEZES); i++) {
		const struct freeze *freeze = &freezes->recent[i];

		if (overlap_ns(freeze->seen.start_ns, freeze->seen.end_ns, blocked))
			frozen_ns += overlap_ns(freeze->at_most.start_ns, freeze->at_most.end_ns,
						blocked);
	}
	return frozen_ns * 2 > off_cpu->off_cpu.blocked_ns;
}

void freezes_free(struct freezes *freezes)
{
	freezer_free(&freezes->freezer);
}
