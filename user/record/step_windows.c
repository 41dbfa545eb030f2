#include "user/record/step_windows.h"

#include "analysis/capture/event_kinds.h"
#include "analysis/starvation/sweeps.h"
#include "user/record/lead_in.h"

int step_windows_add(struct step_windows *windows, const struct job *job, struct interval step)
{
	struct step_window *last = VEC_LAST(windows->list);
	uint64_t start_ns = MIN(step.start_ns - MARGIN_NS, sweep_before(job, step.start_ns));

	if (last && last->end_ns >= start_ns)
		last->end_ns = MAX(last->end_ns, step.end_ns + MARGIN_NS);
	else if (VEC_PUSH(windows->list, (struct step_window){ start_ns, step.end_ns + MARGIN_NS,
							       lead_in_of(job, start_ns) }))
		return -ENOMEM;
	windows->open_ns = job->queue_samples.count ? step.end_ns : 0;
	step_windows_update(windows, job, step.end_ns);
	return 0;
}

void step_windows_update(struct step_windows *windows, const struct job *job, uint64_t now_ns)
{
	uint64_t swept_ns = windows->open_ns ? sweep_after(job, windows->open_ns) : 0;

	if (swept_ns)
		VEC_BACK(windows->list).end_ns = MAX(VEC_BACK(windows->list).end_ns, swept_ns + 1);
	if (swept_ns || now_ns > windows->open_ns + SWEEP_REACH_NS)
		windows->open_ns = 0;
}

bool step_windows_need(const struct step_windows *windows, const struct event *event)
{
	struct interval reach = event_reach(event);
	size_t next = VEC_COUNT_UNTIL(windows->list, end_ns, reach.start_ns);
	bool leads_in = event->kind == EVENT_SEND || event->kind == EVENT_CALL;

	return next < windows->list.count &&
	       reach.end_ns >= (leads_in ? windows->list.items[next].lead_in_ns
					 : windows->list.items[next].start_ns);
}

uint64_t step_windows_reach_ns(const struct job *job)
{
	return uses_collectives(job) ? MAX_LEAD_IN_NS : SWEEP_REACH_NS;
}

/* A wait that reaches back to an older window also crosses the last one that has passed. */
void step_windows_drop_old(struct step_windows *windows, uint64_t released_ns)
{
	size_t passed = VEC_COUNT_UNTIL(windows->list, end_ns, released_ns);

	VEC_DROP_FRONT(windows->list, passed - MIN(passed, 1));
}
