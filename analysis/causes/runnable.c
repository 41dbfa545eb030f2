/* Names who or what kept a runnable thread off the CPU. */
#include "analysis/causes/threads.h"

/* The probes name every rival of a longer wait; for a shorter one, the first or last will do. */
#define NOTABLE_WAIT_NS (100 * NS_PER_US)
/* Leaving the deepest idle state takes less than this. */
#define IDLE_EXIT_NS NS_PER_MS
#define SHORTEST_THROTTLE_NS (500 * NS_PER_US)

/*
 * Throttling has no tracepoint. A cgroup's counter grows when a throttled spell ends, so a wait
 * that ends near such growth was that spell, up to the amount of the growth.
 */
static uint64_t throttled_part(const struct job *job, struct interval wait, uint32_t *cgroup)
{
	uint64_t part_ns = 0;

	for (size_t i = VEC_COUNT_UNTIL(job->throttles, end_ns, wait.start_ns);
	     i < job->throttles.count && job->throttles.items[i].start_ns < wait.end_ns; i++) {
		part_ns += job->throttles.items[i].throttled_ns;
		*cgroup = job->throttles.items[i].cgroup;
	}
	return MIN(part_ns, wait.end_ns - wait.start_ns);
}

static int add_rival(slice_list *layer, struct slice slice, uint32_t rival, uint64_t start_ns,
		     uint64_t end_ns)
{
	slice.start_ns = start_ns;
	slice.end_ns = end_ns;
	slice.cause = CAUSE_PREEMPTED;
	slice.subject_type = SUBJECT_THREAD;
	slice.subject = rival;
	/* Waking an idle CPU is part of whatever call or code it belongs to. */
	if (start_ns >= end_ns || (!rival && end_ns - start_ns < IDLE_EXIT_NS))
		return 0;
	if (!rival) {
		slice.cause = CAUSE_UNKNOWN;
		slice.subject_type = SUBJECT_FACT;
		slice.subject = FACT_IDLE_CPU;
	}
	return LAYER_ADD(*layer, slice);
}

static int add_rivals(const struct trace *trace, const struct absence *absence, struct slice slice,
		      slice_list *layer)
{
	uint64_t done_ns = slice.start_ns;
	uint32_t rival = absence->rival;
	size_t i = slice.end_ns - slice.start_ns < NOTABLE_WAIT_NS
			   ? SIZE_MAX
			   : VEC_COUNT_UNTIL(trace->cpu_runs, end_ns, done_ns);

	for (; i < trace->cpu_runs.count && trace->cpu_runs.items[i].end_ns <= absence->end_ns;
	     i++) {
		const struct cpu_run *run = &trace->cpu_runs.items[i];
		uint64_t start_ns = MIN(MAX(run->start_ns, done_ns), slice.end_ns);
		uint64_t end_ns = MIN(run->end_ns, slice.end_ns);

		if (run->cpu != absence->cpu)
			continue;
		if (add_rival(layer, slice, rival, done_ns, start_ns) ||
		    add_rival(layer, slice, run->thread, start_ns, end_ns))
			return -ENOMEM;
		done_ns = MAX(done_ns, end_ns);
	}
	return add_rival(layer, slice, rival, done_ns, slice.end_ns);
}

static bool is_yielding(const struct thread *thread, struct interval wait)
{
	const span_list *streaks = &thread->spans[SPAN_YIELDS];
	size_t next = streaks->count ? VEC_COUNT_UNTIL(*streaks, end_ns, wait.start_ns) : 0;

	return next < streaks->count && streaks->items[next].start_ns <= wait.start_ns;
}

int explain_runnable(const struct job *job, const struct thread *thread, slice_list *layer)
{
	VEC_FOR(absence, thread->absences) {
		struct interval wait = { absence->ready_ns, absence->end_ns };
		struct slice slice = { .start_ns = wait.start_ns,
				       .end_ns = wait.end_ns,
				       .cpu = absence->cpu };
		struct slice throttled = { .end_ns = wait.end_ns,
					   .cause = CAUSE_THROTTLED,
					   .subject_type = SUBJECT_TEXT };

		if (is_yielding(thread, wait))
			slice.flags = SLICE_AWAITS_WORK;
		if (wait.end_ns - wait.start_ns >= SHORTEST_THROTTLE_NS)
			slice.end_ns -= throttled_part(job, wait, &throttled.subject);
		throttled.start_ns = slice.end_ns;
		if (add_rivals(job->trace, absence, slice, layer) ||
		    (throttled.start_ns < throttled.end_ns && LAYER_ADD(*layer, throttled)))
			return -ENOMEM;
	}
	return 0;
}
