/* Estimates what the probes cost each job, and sheds them when that is too much. */
#include "analysis/support/text.h"
#include "bpf/python_state.h"
#include "user/record/state.h"

#define WINDOW_NS NS_PER_S
/* A burst sheds nothing, and the probes that steps depend on are given longer still. */
#define WINDOWS_OVER 2
#define WINDOWS_OVER_FOR_STEPS 5
#define WORTH_SHEDDING 0.05
#define CHEAP_STACKS 0.25 /* of the limit */
/* Sends that cost more than the first share are dear, until they cost less than the second. */
#define DEAR_SENDS 0.015
#define CHEAP_SENDS 0.01
#define SHORTEST_LOOK_NS (250 * NS_PER_MS)

/* A probe's own work and its cold caches, as multiples of a bare trap; from tests/bench. */
#define SEND_TRAPS 1.6
#define SWITCH_TRAPS 1.25
#define SAMPLE_TRAPS 40.0
#define STACK_TRAPS 6.0
#define FRAME_TRAPS 0.15
#define STACK_COPY_TRAPS 10.0

/* In the order in which they are shed. */
enum cost {
	COST_STACKS,
	COST_NAMES,
	COST_TIMED,
	COST_CALLS,
	COST_MARKS,
	COST_SYNCS,
	COST_SENDS,
	COST_FIXED,
	COSTS
};

_Static_assert(COSTS == OVERHEAD_KINDS, "struct overhead has a sum for each");

static const struct {
	enum event_source source;
	const char *what, *loss;
} sheddable[] = {
	[COST_STACKS] = { SOURCE_STACKS, "Python stacks", "causes have no line" },
	[COST_NAMES] = { SOURCE_NAMES, "operator names", "new operators go by their addresses" },
	[COST_TIMED] = { SOURCE_USER_PROBES, "--probe functions",
			 "their later calls are not counted" },
	[COST_CALLS] = { SOURCE_CALLS, "copies, allocations, compiles, replays and collectives",
			 "only their ioctls are seen" },
	[COST_MARKS] = { SOURCE_MARKS, "mstx marks", "they mark no later steps" },
	[COST_SYNCS] = { SOURCE_SYNCS, "syncs", "a polling sync looks like host code or sleep" },
	[COST_SENDS] = { SOURCE_SENDS, "sends",
			 "later steps and operators are unknown, and starvation comes from the "
			 "queues alone" },
};

static enum cost cost_of_call(uint32_t id)
{
	if (id >= CALL_USER)
		return COST_TIMED;
	if (id == CALL_STEP_PROBE)
		return COST_FIXED;
	return id == CALL_RANGE ? COST_MARKS : id <= CALL_DEVICE_SYNC ? COST_SYNCS : COST_CALLS;
}

void overhead_count(const struct recorder *recorder, struct process *process,
		    const struct event *event)
{
	double trap_ns = recorder->traps.emulated_ns, stepped_ns = recorder->traps.stepped_ns;
	double *window_ns = process->overhead.window_ns;

	switch (event->kind) {
	case EVENT_SEND:
		if (event->send.route != ROUTE_IOCTL)
			window_ns[COST_SENDS] += SEND_TRAPS * trap_ns +
						 (process->placement.single_steps[event->send.route]
							  ? stepped_ns - trap_ns
							  : 0);
		if (event->send.route == ROUTE_MESSAGE_SEND)
			window_ns[COST_SENDS] += trap_ns + stepped_ns;
		break;
	case EVENT_OPERATOR_CALL:
		window_ns[COST_NAMES] += event->operator_call.moment >= OPERATOR_RETURNED
						 ? stepped_ns
						 : SEND_TRAPS * trap_ns;
		break;
	case EVENT_CALL:
		window_ns[cost_of_call(event->call.id)] +=
			SEND_TRAPS * trap_ns + (event->call.duration_ns ? stepped_ns : 0);
		break;
	case EVENT_MARK:
		window_ns[COST_MARKS] += SEND_TRAPS * trap_ns;
		break;
	case EVENT_STACK:
		window_ns[event->data_size ? COST_STACKS : COST_FIXED] +=
			(STACK_TRAPS +
			 FRAME_TRAPS * event->data_size / sizeof(struct python_frame)) *
			trap_ns;
		break;
	case EVENT_SAMPLE:
		window_ns[COST_FIXED] +=
			recorder->options->with_stack ? STACK_COPY_TRAPS * trap_ns : 0;
		window_ns[COST_FIXED] +=
			event->tid == (uint32_t)process->submitter ? SAMPLE_TRAPS * trap_ns : 0;
		break;
	case EVENT_OFF_CPU:
	case EVENT_IOCTL:
		window_ns[COST_FIXED] += SWITCH_TRAPS * trap_ns;
		break;
	default:
		break;
	}
}

static bool is_shed(const struct process *process, enum cost cost)
{
	return cost < COST_FIXED && process->arming.shed & sheddable[cost].source;
}

static void shed(struct recorder *recorder, struct process *process, enum cost cost,
		 double fraction)
{
	arming_shed(recorder, process, sheddable[cost].source);
	journal_warning(
		&recorder->journal, process->pid,
		"The probes cost an estimated %s, over --max-overhead, so those for %s were shed "
		"after %s: %s.",
		percent_words(fraction).text, sheddable[cost].what,
		duration_words((double)(recorder->journal.now_ns - process->attached_ns)).text,
		sheddable[cost].loss);
}

/* Cheap stacks go only to save the probes that steps rest on, and not if those must go anyway. */
static bool spares_stacks(const struct process *process, double limit_ns)
{
	const double *window_ns = process->overhead.window_ns;

	return window_ns[COST_STACKS] < CHEAP_STACKS * limit_ns && !is_shed(process, COST_SENDS) &&
	       window_ns[COST_SENDS] + window_ns[COST_FIXED] > limit_ns;
}

static void shed_excess(struct recorder *recorder, struct process *process, double length_ns)
{
	struct overhead *overhead = &process->overhead;
	double total_ns = 0, left_ns, limit_ns = recorder->options->most_overhead * length_ns;

	/* The name probe is about to go by itself. */
	if (process->naming.dropped)
		overhead->window_ns[COST_NAMES] = 0;
	for (int cost = 0; cost < COSTS; cost++)
		total_ns += is_shed(process, cost) ? 0 : overhead->window_ns[cost];
	left_ns = total_ns = MIN(total_ns, length_ns);
	overhead->windows_over = total_ns > limit_ns ? overhead->windows_over + 1 : 0;
	for (int cost = 0; left_ns > limit_ns && cost < COST_FIXED; cost++) {
		bool makes_steps = cost >= COST_MARKS ||
				   (cost == COST_NAMES && process->naming.tells_tasks_apart);

		if (is_shed(process, cost) ||
		    (cost == COST_STACKS && spares_stacks(process, limit_ns)) ||
		    overhead->window_ns[cost] < WORTH_SHEDDING * total_ns ||
		    overhead->windows_over < (makes_steps ? WINDOWS_OVER_FOR_STEPS : WINDOWS_OVER))
			continue;
		shed(recorder, process, cost, total_ns / length_ns);
		left_ns -= overhead->window_ns[cost];
	}
}

static void close_window(struct recorder *recorder, struct process *process)
{
	struct overhead *overhead = &process->overhead;

	for (int cost = 0; cost < COSTS; cost++) {
		overhead->total_ns += overhead->window_ns[cost];
		overhead->window_ns[cost] = 0;
	}
	overhead->window_start_ns = recorder->journal.now_ns;
}

void overhead_update(struct recorder *recorder, struct process *process)
{
	struct overhead *overhead = &process->overhead;
	uint64_t start_ns = MAX(overhead->window_start_ns, process->attached_ns);
	uint64_t length_ns = recorder->journal.now_ns - MIN(start_ns, recorder->journal.now_ns);

	if (length_ns >= SHORTEST_LOOK_NS)
		overhead->has_dear_sends = overhead->window_ns[COST_SENDS] / (double)length_ns >
					   (overhead->has_dear_sends ? CHEAP_SENDS : DEAR_SENDS);
	if (!recorder->programs || length_ns < WINDOW_NS)
		return;
	if (process->placement.fds[GROUP_TIMED].count) {
		uint64_t calls = programs_short_calls(recorder->programs);

		/* The probes count these for all jobs together. */
		overhead->window_ns[COST_TIMED] +=
			(double)(calls - overhead->short_calls) *
			(recorder->traps.emulated_ns + recorder->traps.stepped_ns) /
			(double)MAX(recorder_status(recorder).jobs, 1);
		overhead->short_calls = calls;
	}
	if (recorder->options->most_overhead > 0)
		shed_excess(recorder, process, (double)length_ns);
	close_window(recorder, process);
}

unsigned overhead_sample_hz(const struct recorder *recorder)
{
	VEC_FOR(process, recorder->processes) {
		/* Whoever asks for native stacks wants the samples. */
		if ((*process)->overhead.has_dear_sends && !(*process)->gone_ns &&
		    !recorder->options->with_stack)
			return THRIFTY_SAMPLE_HZ;
	}
	return SAMPLE_HZ;
}

void overhead_store(struct recorder *recorder, struct process *process)
{
	uint64_t end_ns = process->gone_ns ? process->activity_ns : recorder->journal.now_ns;

	close_window(recorder, process);
	if (end_ns > process->attached_ns &&
	    (recorder->traps.emulated_ns > 0 || !recorder->programs))
		journal_property(&recorder->journal, process->pid, PROPERTY_PROBE_COST, "%.4f",
				 MIN(1, process->overhead.total_ns /
						(double)(end_ns - process->attached_ns)));
}
