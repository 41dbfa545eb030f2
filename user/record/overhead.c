#include <math.h>

#include "analysis/support/text.h"
#include "bpf/python_state.h"
#include "user/record/state.h"

#define MEMORY_NS (1.0 * NS_PER_S)
#define SHORTEST_LOOK_NS (200.0 * NS_PER_MS)
/* Sends that cost more than the first share are dear, until they cost less than the second. */
#define DEAR_SENDS 0.015
#define CHEAP_SENDS 0.01
/* A smaller cost moves the starved share by less than its bounds allow for anyway. */
#define NOTABLE_COST 0.05
#define NOTABLE_CHANGE 0.1
/* By this factor, which the error of the estimate does not explain. */
#define OVER_BUDGET 1.5

/* A probe's own work and its cold caches, as multiples of a bare trap; from tests/bench. */
#define SEND_TRAPS 1.6
#define SYSCALL_TRAPS 0.4
#define SWITCH_TRAPS 0.3
#define EVENT_TRAPS 0.5
#define SAMPLE_TRAPS 30.0
#define STACK_TRAPS 6.0
#define FRAME_TRAPS 0.15
#define STACK_COPY_TRAPS 10.0

static enum cost cost_of_call(uint32_t id)
{
	if (id >= CALL_USER)
		return COST_TIMED;
	if (id == CALL_STEP_PROBE)
		return COST_FIXED;
	return id == CALL_RANGE ? COST_MARKS : id <= CALL_DEVICE_SYNC ? COST_SYNCS : COST_CALLS;
}

static double send_cost_ns(const struct trap_cost *traps, const struct process *process,
			   enum send_route route)
{
	if (route == ROUTE_IOCTL)
		return 0;
	return SEND_TRAPS * traps->emulated_ns +
	       (process->placement.single_steps[route] ? traps->stepped_ns - traps->emulated_ns
						       : 0) +
	       (route == ROUTE_MESSAGE_SEND ? traps->emulated_ns + traps->stepped_ns : 0);
}

/* What is spent on other threads than those of the launch path holds nothing up. */
void overhead_count(struct recorder *recorder, struct process *process, const struct event *event)
{
	double trap_ns = recorder->traps.emulated_ns, stepped_ns = recorder->traps.stepped_ns;
	struct known_thread *thread = map_pointer(&recorder->thread_by_tid, event->tid);
	double *fresh_ns = process->overhead.fresh_ns;

	if (!thread)
		return;
	thread->launches |= event->kind == EVENT_SEND || event->kind == EVENT_CALL ||
			    event->kind == EVENT_OPERATOR_CALL || event->kind == EVENT_MARK ||
			    event->tid == event->pid;
	if (!thread->launches)
		return;
	switch (event->kind) {
	case EVENT_SEND:
		process->overhead.fresh_sends++;
		fresh_ns[COST_SENDS] += send_cost_ns(&recorder->traps, process, event->send.route);
		break;
	case EVENT_OPERATOR_CALL:
		fresh_ns[COST_NAMES] += event->operator_call.moment >= OPERATOR_RETURNED
						? stepped_ns
						: SEND_TRAPS * trap_ns;
		break;
	case EVENT_CALL:
		thread->call_ns = event->time_ns;
		thread->call_cost = cost_of_call(event->call.id);
		fresh_ns[thread->call_cost] +=
			SEND_TRAPS * trap_ns + (event->call.duration_ns ? stepped_ns : 0);
		break;
	case EVENT_MARK:
		fresh_ns[COST_MARKS] += SEND_TRAPS * trap_ns;
		break;
	case EVENT_STACK:
		fresh_ns[thread->call_ns == event->time_ns ? thread->call_cost : COST_FIXED] +=
			(STACK_TRAPS +
			 FRAME_TRAPS * event->data_size / sizeof(struct python_frame)) *
			trap_ns;
		break;
	case EVENT_SAMPLE:
		fresh_ns[COST_SYSCALLS] += event->sample.syscalls * SYSCALL_TRAPS * trap_ns;
		fresh_ns[COST_FIXED] += event->sample.switches * SWITCH_TRAPS * trap_ns;
		/* Threads that run side by side are held up at the same time. */
		if (event->time_ns - process->sampled_ns < NS_PER_S / recorder->sample_hz * 3 / 4)
			break;
		process->sampled_ns = event->time_ns;
		fresh_ns[COST_FIXED] +=
			(SAMPLE_TRAPS + (recorder->options->with_stack ? STACK_COPY_TRAPS : 0)) *
			trap_ns;
		break;
	case EVENT_OFF_CPU:
	case EVENT_IOCTL:
		fresh_ns[bursts_lack_syscalls(recorder, event->time_ns) ? COST_FIXED
									: COST_SYSCALLS] +=
			EVENT_TRAPS * trap_ns;
		break;
	default:
		break;
	}
}

double overhead_share(const struct overhead *overhead, enum cost cost)
{
	return overhead->recent_length_ns < SHORTEST_LOOK_NS
		       ? 0
		       : overhead->recent_ns[cost] / overhead->recent_length_ns;
}

double overhead_full_share(const struct process *process)
{
	double share = 0;

	for (int cost = 0; cost < COSTS; cost++) {
		/* That probe has gone by itself. */
		if (cost != COST_NAMES || !process->naming.dropped || process->naming.wanted)
			share += overhead_share(&process->overhead, cost);
	}
	return MIN(share, 1);
}

/* The probes count these for all jobs together. */
static void count_short_calls(struct recorder *recorder, struct overhead *overhead)
{
	uint64_t calls = programs_short_calls(recorder->programs);

	overhead->fresh_ns[COST_TIMED] +=
		(double)(calls - overhead->short_calls) *
		(recorder->traps.emulated_ns + recorder->traps.stepped_ns) /
		(double)MAX(recorder_status(recorder).jobs, 1);
	overhead->short_calls = calls;
}

static void store_send_cost(struct recorder *recorder, struct process *process)
{
	struct overhead *overhead = &process->overhead;
	double send_ns =
		overhead->sends && overhead->full_length_ns >= SHORTEST_LOOK_NS &&
				overhead->launching_ns > NOTABLE_COST * overhead->full_length_ns
			? overhead->launching_ns / (double)overhead->sends
			: 0;

	if (fabs(send_ns - overhead->stored_send_ns) <= NOTABLE_CHANGE * overhead->stored_send_ns)
		return;
	overhead->stored_send_ns = send_ns;
	journal_property(&recorder->journal, process->pid, PROPERTY_SEND_COST, "%.0f", send_ns);
}

struct spending overhead_update(struct recorder *recorder, struct process *process)
{
	struct overhead *overhead = &process->overhead;
	uint64_t now_ns = recorder->journal.now_ns;
	struct spending spent = {
		.length_ns = (double)(now_ns -
				      MIN(now_ns, MAX(overhead->updated_ns, process->attached_ns)))
	};
	bool is_full = !arming_rests(process, SOURCE_SENDS, now_ns);
	double kept = exp(-spent.length_ns / MEMORY_NS);

	if (process->placement.fds[GROUP_TIMED].count)
		count_short_calls(recorder, overhead);
	for (int cost = 0; cost < COSTS; cost++) {
		spent.cost_ns += overhead->fresh_ns[cost];
		if (is_full)
			overhead->recent_ns[cost] =
				overhead->recent_ns[cost] * kept + overhead->fresh_ns[cost];
	}
	if (is_full) {
		overhead->recent_length_ns = overhead->recent_length_ns * kept + spent.length_ns;
		overhead->full_length_ns += spent.length_ns;
		overhead->launching_ns +=
			overhead->fresh_ns[COST_SENDS] + overhead->fresh_ns[COST_NAMES];
		overhead->sends += overhead->fresh_sends;
		overhead->has_dear_sends = overhead_share(overhead, COST_SENDS) >
					   (overhead->has_dear_sends ? CHEAP_SENDS : DEAR_SENDS);
		store_send_cost(recorder, process);
	} else {
		overhead->light_ns += spent.cost_ns;
		overhead->light_length_ns += spent.length_ns;
	}
	memset(overhead->fresh_ns, 0, sizeof(overhead->fresh_ns));
	overhead->fresh_sends = 0;
	overhead->total_ns += spent.cost_ns;
	overhead->updated_ns = now_ns;
	return spent;
}

void overhead_forget_launches(struct overhead *overhead)
{
	memset(overhead->recent_ns, 0, sizeof(overhead->recent_ns));
	overhead->recent_length_ns = overhead->full_length_ns = overhead->launching_ns = 0;
	overhead->sends = 0;
}

unsigned overhead_sample_hz(const struct recorder *recorder)
{
	VEC_FOR(item, recorder->processes) {
		const struct process *process = *item;

		/* Whoever asks for native stacks wants the samples. */
		if (!process->gone_ns && !recorder->options->with_stack &&
		    (process->overhead.has_dear_sends || process->budget.is_over ||
		     process->budget.is_rationed))
			return THRIFTY_SAMPLE_HZ;
	}
	return SAMPLE_HZ;
}

void overhead_store(struct recorder *recorder, struct process *process)
{
	const struct overhead *overhead = &process->overhead;
	uint64_t end_ns = process->gone_ns ? process->activity_ns : recorder->journal.now_ns;

	overhead_update(recorder, process);
	if (overhead->light_ns >
	    OVER_BUDGET * recorder->options->most_overhead * overhead->light_length_ns)
		journal_note(&recorder->journal, process->pid,
			     "Even between bursts, the probes cost an estimated %s, which is over "
			     "--max-overhead. `watch` without --steps places none.",
			     percent_words(overhead->light_ns / overhead->light_length_ns).text);
	if (end_ns > process->attached_ns &&
	    (recorder->traps.emulated_ns > 0 || !recorder->programs))
		journal_property(&recorder->journal, process->pid, PROPERTY_PROBE_COST, "%.4f",
				 MIN(1, process->overhead.total_ns /
						(double)(end_ns - process->attached_ns)));
}
