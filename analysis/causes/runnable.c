/* Names who or what kept a runnable thread off the CPU. */
#include "analysis/causes/threads.h"
#include "analysis/support/text.h"
#include "analysis/trace/properties.h"

/* Leaving the deepest idle state takes less than this. */
#define IDLE_EXIT_NS NS_PER_MS
#define SHORTEST_THROTTLE_NS (500 * NS_PER_US)
/* A rival runs on after its victim has moved to another CPU, and is reported only then. */
#define RUNS_BEYOND 64
/* A spin that ends this soon after its thread is back may have been over already. */
#define LAST_TURN_NS (20 * NS_PER_US)

/* One wait for a CPU, which is explained from its start on. */
struct wait {
	const struct job *job;
	const struct thread *thread;
	slice_list *layer;
	struct slice slice; /* what all its parts share */
	uint64_t done_ns;
	uint64_t throttled_ns; /* the most that is left to blame on `cgroup` */
	uint32_t cgroup, gil_holder;
	bool may_be_throttled; /* by a quota that could not be read */
	bool is_unpaired; /* its end was not seen, so only a rival's turn proves that it went on */
};

static uint64_t waited_ns(const struct absence *absence)
{
	return absence->end_ns - absence->ready_ns;
}

static uint64_t longest_wait_ending(const struct thread *thread, const struct throttle *growth)
{
	uint64_t longest_ns = 0;

	for (size_t i = VEC_COUNT_UNTIL(thread->absences, end_ns, growth->start_ns);
	     i < thread->absences.count && thread->absences.items[i].end_ns <= growth->end_ns; i++)
		longest_ns = MAX(longest_ns, waited_ns(&thread->absences.items[i]));
	return longest_ns;
}

/*
 * Throttling has no tracepoint. A cgroup's counter grows when a throttled spell ends, so a wait
 * that ends near such growth was that spell, unless a far longer one ends there too.
 */
static void find_throttling(struct wait *wait, const struct absence *absence)
{
	const struct job *job = wait->job;
	uint64_t most_ns = 0;

	for (size_t i = VEC_COUNT_UNTIL(job->throttles, end_ns, absence->ready_ns);
	     i < job->throttles.count && job->throttles.items[i].start_ns < absence->end_ns; i++) {
		const struct throttle *growth = &job->throttles.items[i];

		if (waited_ns(absence) * 3 < longest_wait_ending(wait->thread, growth))
			continue;
		wait->throttled_ns += growth->throttled_ns;
		if (growth->throttled_ns > most_ns) {
			most_ns = growth->throttled_ns;
			wait->cgroup = growth->cgroup;
		}
	}
}

static int add(struct wait *wait, uint64_t end_ns, enum cause cause, enum subject_type type,
	       uint32_t subject)
{
	struct slice slice = wait->slice;

	if (end_ns <= wait->done_ns)
		return 0;
	slice.start_ns = wait->done_ns;
	slice.end_ns = wait->done_ns = end_ns;
	slice.cause = cause;
	slice.subject_type = type;
	slice.subject = subject;
	return LAYER_ADD(*wait->layer, slice);
}

static int add_throttled(struct wait *wait, uint64_t end_ns)
{
	uint64_t part_ns = MIN(wait->throttled_ns, end_ns - wait->done_ns);

	wait->throttled_ns -= part_ns;
	return add(wait, wait->done_ns + part_ns, CAUSE_THROTTLED, SUBJECT_TEXT, wait->cgroup);
}

/* `is_sure`: the rival was seen to run for all of this time. */
static int add_rival(struct wait *wait, uint64_t end_ns, uint32_t index, bool is_sure)
{
	const struct trace *trace = wait->job->trace;
	const struct thread *rival = trace->threads.items[index];

	if (end_ns <= wait->done_ns)
		return 0;
	if (wait->is_unpaired && !is_sure && !wait->throttled_ns)
		return add(wait, end_ns, CAUSE_UNKNOWN, SUBJECT_FACT, FACT_UNPAIRED);
	/* While another of its threads runs there, a process is not throttled. */
	if (!(is_sure && rival->pid == wait->thread->pid) && add_throttled(wait, end_ns))
		return -ENOMEM;
	/* Others run while a job is throttled, and are not to blame for that. */
	if (wait->may_be_throttled && !(is_sure && rival->pid == wait->thread->pid))
		return add(wait, end_ns, CAUSE_UNKNOWN, SUBJECT_FACT, FACT_QUOTA_UNKNOWN);
	if (index && index == wait->gil_holder)
		return add(wait, end_ns, CAUSE_GIL, SUBJECT_THREAD, index);
	if (is_recorder(trace, rival))
		return add(wait, end_ns, CAUSE_PROFILER, SUBJECT_FACT, FACT_RECORDER);
	if (index)
		return add(wait, end_ns,
			   serves_interrupts(trace, rival) ? CAUSE_INTERRUPTS : CAUSE_PREEMPTED,
			   SUBJECT_THREAD, index);
	if (end_ns - wait->done_ns >= IDLE_EXIT_NS)
		return add(wait, end_ns, CAUSE_UNKNOWN, SUBJECT_FACT, FACT_IDLE_CPU);
	/* Waking an idle CPU is part of whatever call or code it belongs to. */
	wait->done_ns = end_ns;
	return 0;
}

static int add_rivals(struct wait *wait, const struct absence *absence)
{
	const struct trace *trace = wait->job->trace;
	size_t i = waited_ns(absence) < NOTABLE_WAIT_NS
			   ? SIZE_MAX
			   : VEC_COUNT_UNTIL(trace->cpu_runs, end_ns, absence->ready_ns);

	for (size_t beyond = 0;
	     i < trace->cpu_runs.count && beyond < RUNS_BEYOND && wait->done_ns < absence->end_ns;
	     i++) {
		const struct cpu_run *run = &trace->cpu_runs.items[i];

		beyond += run->end_ns > absence->end_ns;
		if (run->cpu != wait->slice.cpu)
			continue;
		if (run->start_ns >= absence->end_ns || run->thread == wait->thread->index)
			break;
		if (add_rival(wait, run->start_ns, absence->rival, false) ||
		    add_rival(wait, MIN(run->end_ns, absence->end_ns), run->thread, true))
			return -ENOMEM;
	}
	return add_rival(wait, absence->end_ns, absence->rival, false);
}

static int explain_wait(struct wait *wait, const struct absence *absence)
{
	bool had_blocked = absence->class != SYSCALL_NONE || absence->flags & OFF_CPU_DEEP;

	/* Without its wake-up, it may have been blocked for any part of the time. */
	if (wait->is_unpaired && had_blocked && absence->ready_ns == absence->start_ns)
		return add(wait, absence->end_ns, CAUSE_UNKNOWN, SUBJECT_FACT, FACT_UNPAIRED);
	if (waited_ns(absence) >= SHORTEST_THROTTLE_NS)
		find_throttling(wait, absence);
	return add_rivals(wait, absence);
}

/* A preempted thread waits where it ran, until another CPU comes free and fetches it. */
static uint16_t waiting_cpu(const struct trace *trace, const struct thread *thread,
			    const struct absence *absence)
{
	bool stayed = absence > thread->absences.items && absence->ready_ns == absence->start_ns &&
		      absence[-1].cpu != absence->cpu &&
		      !text_starts_with(thread_name(trace, absence->rival), "migration/");

	return stayed ? absence[-1].cpu : absence->cpu;
}

/* It went on to find nothing yet, or it gave its CPU to the very thread that it waited for. */
static bool delayed_only_a_spin(const slice_list *spins, const struct absence *absence)
{
	size_t next = VEC_COUNT_UNTIL(*spins, end_ns, absence->ready_ns);
	const struct slice *spin = next < spins->count ? &spins->items[next] : NULL;

	return spin && spin->start_ns <= absence->ready_ns && !(spin->flags & SLICE_FOLLOW) &&
	       spin->cause != CAUSE_UNKNOWN &&
	       (absence->end_ns + LAST_TURN_NS < spin->end_ns ||
		(absence->rival && absence->rival == slice_awaited(spin)));
}

int explain_runnable(const struct job *job, const struct thread *thread, const slice_list *spins,
		     slice_list *layer)
{
	bool is_quota_unknown = job_property(job, PROPERTY_QUOTA_UNKNOWN);

	for (size_t i = 0; i < thread->absences.count; i++) {
		const struct absence *absence = &thread->absences.items[i];
		struct wait wait;

		if (woke_promptly(absence) || delayed_only_a_spin(spins, absence))
			continue;
		wait = (struct wait){
			.job = job,
			.thread = thread,
			.layer = layer,
			.slice.cpu = waiting_cpu(job->trace, thread, absence),
			.done_ns = absence->ready_ns,
			.may_be_throttled =
				is_quota_unknown && waited_ns(absence) >= SHORTEST_THROTTLE_NS,
			.is_unpaired = absence->flags & OFF_CPU_UNPAIRED,
			.gil_holder = gil_holder_around(job, thread, i),
		};
		if (explain_wait(&wait, absence))
			return -ENOMEM;
	}
	return 0;
}
