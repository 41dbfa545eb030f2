#include "analysis/capture/event_kinds.h"

#include "analysis/support/map.h"

/* A poll of cpu.stat may show throttling this long after the wait that it caused. */
#define THROTTLE_MARGIN_NS (50 * NS_PER_MS)

static uint64_t off_cpu_length(const struct event *event)
{
	return event->off_cpu.blocked_ns +
	       key_pair(event->off_cpu.runnable_high, event->off_cpu.runnable_ns);
}

static uint64_t streak_length(const struct event *event)
{
	return event->streak.duration_ns + event->streak.ended_ago_ns;
}

static uint64_t throttle_length(const struct event *event)
{
	return event->throttle.window_ns + THROTTLE_MARGIN_NS;
}

static uint64_t range_length(const struct event *event)
{
	return event->mark.duration_ns;
}

/* Most spans begin with their duration. */
static uint64_t leading_length(const struct event *event)
{
	return event->call.duration_ns;
}

/* A kind with no row is an instant that nothing else rests on. */
static const struct {
	uint64_t (*length_ns)(const struct event *event);
	bool is_lasting;
} kinds[EVENT_KINDS] = {
	[EVENT_RING_FULL] = { .length_ns = streak_length },
	[EVENT_CALL] = { .length_ns = leading_length },
	[EVENT_MARK] = { .length_ns = range_length },
	[EVENT_IOCTL] = { .length_ns = leading_length },
	[EVENT_SYSCALL] = { .length_ns = leading_length },
	[EVENT_YIELDS] = { .length_ns = streak_length },
	[EVENT_OFF_CPU] = { .length_ns = off_cpu_length },
	[EVENT_CPU_RUN] = { .length_ns = leading_length },
	[EVENT_STACK] = { .length_ns = leading_length },
	[EVENT_THROTTLE] = { .length_ns = throttle_length },
	[EVENT_TASK_NEW] = { .is_lasting = true },
	[EVENT_TASK_EXIT] = { .is_lasting = true },
	[EVENT_STRING] = { .is_lasting = true },
	[EVENT_FRAME] = { .is_lasting = true },
	[EVENT_PROPERTY] = { .is_lasting = true },
	[EVENT_NOTE] = { .is_lasting = true },
	[EVENT_JOB] = { .is_lasting = true },
	[EVENT_THREAD] = { .is_lasting = true },
	[EVENT_PYTHON_THREAD] = { .is_lasting = true },
	[EVENT_OPERATOR] = { .is_lasting = true },
	[EVENT_PYTHON_RUNTIME] = { .is_lasting = true },
	[EVENT_DEVICE] = { .is_lasting = true },
	[EVENT_JOB_DEVICE] = { .is_lasting = true },
	[EVENT_PEER] = { .is_lasting = true },
	[EVENT_COVERAGE] = { .is_lasting = true },
	[EVENT_KERNEL] = { .is_lasting = true },
	[EVENT_LAUNCH] = { .is_lasting = true },
	[EVENT_GRAPH_KERNEL] = { .is_lasting = true },
	[EVENT_GRAPH] = { .is_lasting = true },
	[EVENT_GAUGE] = { .is_lasting = true },
	[EVENT_TENSOR] = { .is_lasting = true },
	[EVENT_GROUP] = { .is_lasting = true },
};

bool event_is_lasting(const struct event *event)
{
	return event->kind < EVENT_KINDS && kinds[event->kind].is_lasting;
}

struct interval event_reach(const struct event *event)
{
	uint64_t length_ns = event->kind < EVENT_KINDS && kinds[event->kind].length_ns
				     ? kinds[event->kind].length_ns(event)
				     : 0;

	return (struct interval){ event->time_ns - MIN(length_ns, event->time_ns), event->time_ns };
}
