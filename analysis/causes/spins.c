/* Finds what a spinning thread waited for. Unlike one that blocks, it has no waker. */
#include "analysis/causes/threads.h"
#include "analysis/trace/coverage.h"

/* A shorter spin is not worth a look at every thread. */
#define NOTABLE_SPIN_NS (500 * NS_PER_US)
/* Whoever ended a spin ran within this time before. */
#define HANDOVER_NS (2 * NS_PER_MS)
#define COMPARED_SAMPLES 8
#define SAMPLE_GAP_NS (4 * NS_PER_S / SAMPLE_HZ)
#define UNSAMPLED_RUN_NS (4 * SAMPLE_GAP_NS)

/* A wait makes its event when it ends. Until then, only the lack of samples tells of it. */
static uint64_t last_running_ns(const struct thread *thread)
{
	uint64_t seen_ns = MAX(thread->absences.count ? VEC_BACK(thread->absences).end_ns : 0,
			       thread->samples.count ? VEC_BACK(thread->samples).time_ns : 0);

	return MIN(thread->exit_ns ?: UINT64_MAX, MAX(seen_ns, thread->born_ns) + UNSAMPLED_RUN_NS);
}

uint64_t thread_busy_ns(const struct thread *thread, struct interval range)
{
	const span_list *spins = &thread->spans[SPAN_YIELDS];
	uint64_t idle_ns = 0;

	range = interval_within(range, (struct interval){ MAX(thread->born_ns, thread->watched_ns),
							  last_running_ns(thread) });
	if (!thread->watched || range.start_ns >= range.end_ns)
		return 0;
	for (size_t i = VEC_COUNT_UNTIL(thread->absences, end_ns, range.start_ns);
	     i < thread->absences.count && thread->absences.items[i].start_ns < range.end_ns; i++)
		idle_ns += overlap_ns(thread->absences.items[i].start_ns,
				      thread->absences.items[i].ready_ns, range);
	for (size_t i = VEC_COUNT_UNTIL(*spins, end_ns, range.start_ns);
	     i < spins->count && spins->items[i].start_ns < range.end_ns; i++)
		idle_ns += overlap_ns(spins->items[i].start_ns, spins->items[i].end_ns, range);
	return range.end_ns - range.start_ns - MIN(idle_ns, range.end_ns - range.start_ns);
}

struct spin {
	const struct job_threads *threads;
	const struct thread *thread;
	struct span whole; /* of all its pieces */
	struct interval range, ending;
};

static const struct thread *first_thread(const struct trace *trace, const struct thread *thread)
{
	return trace->threads.items[map_get(&trace->thread_by_tid, thread->pid)];
}

static bool is_among_peers(const struct thread *first, const struct thread *other)
{
	for (size_t i = 0; i < MAX_SPIN_PEERS && first->spin_peers[i]; i++) {
		if (first->spin_peers[i] == other->pid)
			return true;
	}
	return false;
}

static double busy_share(const struct thread *thread, struct interval range)
{
	return (double)thread_busy_ns(thread, range) / (double)(range.end_ns - range.start_ns);
}

/* The ranks of a server all spin on what one engine writes, so another job is the last choice. */
static const struct thread *likeliest_peer(const struct spin *spin)
{
	const struct trace *trace = spin->threads->job->trace;
	const struct thread *first = first_thread(trace, spin->thread), *best = NULL;
	double most = -1;

	for (size_t i = 1; first->spin_peers[0] && i < trace->threads.count; i++) {
		const struct thread *other = trace->threads.items[i];
		double merit;

		if (!is_among_peers(first, other) || other->born_ns >= spin->range.end_ns ||
		    (other->exit_ns && other->exit_ns <= spin->range.start_ns) ||
		    is_release_thread(trace, other))
			continue;
		merit = (thread_busy_ns(other, spin->ending) ? 2 : 0) +
			busy_share(other, spin->range) +
			(trace_job(trace, other->pid) || is_loader(trace, other) ? 0 : 2) +
			(other->tid == other->pid ? 0.5 : 0);
		if (merit > most) {
			most = merit;
			best = other;
		}
	}
	return best;
}

/* Not blocking is no proof of work, as the naps of some threads make no events. */
static bool computed(const struct thread *thread, struct interval range)
{
	return VEC_COUNT_UNTIL(thread->samples, time_ns, range.end_ns + SAMPLE_GAP_NS) >
		       VEC_COUNT_UNTIL(thread->samples, time_ns,
				       range.start_ns - MIN(range.start_ns, SAMPLE_GAP_NS)) &&
	       busy_share(thread, range) > 0.5;
}

/* As at an OpenMP barrier. */
static const struct thread *computing_helper(const struct spin *spin)
{
	VEC_FOR(item, spin->threads->job->trace->threads) {
		const struct thread *other = *item;

		if (other->pid == spin->thread->pid && other != spin->thread &&
		    !spin->threads->views[other->index].on_path && computed(other, spin->range))
			return other;
	}
	return NULL;
}

/* ZeroMQ's own thread waits for the socket, and passes each message on through an eventfd. */
static bool take_from_relay(const struct spin *spin, struct slice *slice)
{
	VEC_FOR(item, spin->threads->job->trace->threads) {
		const struct thread *relay = *item;
		struct slice wait;
		size_t ended;

		if (relay->pid != spin->thread->pid || relay == spin->thread)
			continue;
		ended = VEC_COUNT_UNTIL(relay->absences, end_ns, spin->range.end_ns);
		if (!ended || relay->absences.items[ended - 1].end_ns < spin->ending.start_ns)
			continue;
		wait = explain_block(spin->threads, relay, ended - 1);
		if (wait.channel >= CHANNEL_STREAM && wait.subject_type == SUBJECT_THREAD) {
			slice->subject_type = SUBJECT_THREAD;
			slice->subject = wait.subject;
			slice->channel = wait.channel;
			return true;
		}
	}
	return false;
}

static void find_awaited(const struct spin *spin, struct slice *slice)
{
	bool polls = spin->whole.code & SPIN_POLLS;
	const struct thread *peer, *helper;

	if (spin->range.end_ns - spin->range.start_ns < NOTABLE_SPIN_NS ||
	    (polls && spin->whole.file_type != FILE_SOCKET && spin->whole.file_type != FILE_PIPE &&
	     take_from_relay(spin, slice)))
		return;
	peer = likeliest_peer(spin);
	helper = spin->whole.code != SPIN_YIELDS || (peer && thread_busy_ns(peer, spin->ending))
			 ? NULL
			 : computing_helper(spin);
	if (helper) {
		slice->cause = CAUSE_HOST_CODE;
		slice->channel = CHANNEL_NONE;
	}
	if (helper || peer) {
		slice->subject_type = SUBJECT_THREAD;
		slice->subject = (helper ?: peer)->index;
	}
}

static bool tails_moved(const struct job *job, struct interval range)
{
	const struct queue_sample *samples = job->queue_samples.items;
	size_t first = VEC_COUNT_UNTIL(job->queue_samples, time_ns, range.start_ns);
	size_t end = VEC_COUNT_UNTIL(job->queue_samples, time_ns, range.end_ns);

	for (size_t early = first; early < MIN(end, first + COMPARED_SAMPLES); early++) {
		for (size_t late = MAX(early, end - MIN(end, COMPARED_SAMPLES)); late < end;
		     late++) {
			if (samples[late].queue == samples[early].queue &&
			    samples[late].tail != samples[early].tail)
				return true;
		}
	}
	return false;
}

/* A loop that polls or naps between its launches is at work. */
static bool launches_meanwhile(const struct spin *spin)
{
	const struct job *job = spin->threads->job;
	uint64_t length_ns = spin->range.end_ns - spin->range.start_ns;
	uint64_t middle_ns = spin->range.start_ns + length_ns / 2;

	if (spin->thread->pid != job->pid)
		return false;
	/* The ends of a spin that was only sampled may overlap the launches around it. */
	if (coverage_gap_in(job, SOURCE_SENDS, spin->range))
		return tails_moved(job, (struct interval){ middle_ns - length_ns / 4,
							   middle_ns + length_ns / 4 });
	return VEC_COUNT_UNTIL(job->submissions, time_ns, spin->range.end_ns - 1) >
	       VEC_COUNT_UNTIL(job->submissions, time_ns, middle_ns);
}

static uint32_t sampled_stack(const struct thread *thread, struct interval range)
{
	size_t from = VEC_COUNT_UNTIL(thread->samples, time_ns, range.start_ns);
	size_t to = VEC_COUNT_UNTIL(thread->samples, time_ns, range.end_ns);

	return from < to ? thread->samples.items[from + (to - from) / 2].python_stack : 0;
}

static int explain_spin(const struct spin *spin, slice_list *layer)
{
	const struct job_threads *threads = spin->threads;
	const struct span *whole = &spin->whole;
	bool polls = whole->code & SPIN_POLLS;
	struct slice slice = {
		whole->start_ns,
		whole->end_ns,
		.cause = CAUSE_INPUT,
		.subject_type = SUBJECT_FACT,
		.subject = whole->code == SPIN_YIELDS ? FACT_YIELD_POLLING : FACT_EMPTY_POLLS,
		.python_stack = sampled_stack(spin->thread, spin->range),
		.channel = polls ? channel_of(SYSCALL_POLL, whole->file_type, whole->socket_role)
				 : CHANNEL_MEMORY,
	};

	/* However a consumer polls, it is waiting for the producer. */
	if (threads->views[spin->thread->index].consumer && threads->producer)
		return LAYER_ADD(
			*layer,
			(struct slice){ whole->start_ns, whole->end_ns, .cause = CAUSE_LOCK,
					.flags = SLICE_FOLLOW, .subject_type = SUBJECT_THREAD,
					.subject = threads->views[spin->thread->index].upstream });
	if (!(whole->code & SPIN_YIELDS) && launches_meanwhile(spin))
		return 0;
	if (whole->name && whole->file_type != FILE_EVENTFD) {
		slice.subject_type = SUBJECT_TEXT;
		slice.subject = whole->name;
	}
	find_awaited(spin, &slice);
	if (whole->code == SPIN_NAPS && slice.subject_type != SUBJECT_THREAD)
		return 0;
	/* A sync polls in the same way. */
	if (spin->thread->pid == threads->job->pid && !polls &&
	    coverage_gap_in(threads->job, SOURCE_SYNCS, spin->range))
		slice = (struct slice){ slice.start_ns, slice.end_ns, .cause = CAUSE_UNKNOWN,
					.peer = slice_awaited(&slice), .channel = slice.channel };
	return LAYER_ADD(*layer, slice);
}

int explain_spins(const struct job_threads *threads, const struct thread *thread, slice_list *layer)
{
	const span_list *pieces = &thread->spans[SPAN_YIELDS];
	int err = 0;

	for (size_t i = 0; !err && i < pieces->count;) {
		struct spin spin = { threads, thread, .whole = pieces->items[i++] };

		/* The probes report a long spin in pieces that meet. */
		for (; i < pieces->count && pieces->items[i].start_ns <= spin.whole.end_ns; i++) {
			spin.whole.end_ns = pieces->items[i].end_ns;
			spin.whole.code |= pieces->items[i].code;
		}
		spin.range = (struct interval){ spin.whole.start_ns, spin.whole.end_ns };
		spin.ending =
			(struct interval){ spin.range.end_ns - MIN(spin.range.end_ns, HANDOVER_NS),
					   spin.range.end_ns };
		if (spin.range.start_ns < spin.range.end_ns)
			err = explain_spin(&spin, layer);
	}
	return err;
}
