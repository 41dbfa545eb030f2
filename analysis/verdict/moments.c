#include "analysis/verdict/moments.h"

#include "analysis/trace/coverage.h"
#include "analysis/verdict/pauses.h"

/* No lead over the device is longer than its deepest ring. */
#define LONGEST_LEAD 4096
/* More host code than this before one task is work of its own, and no launching. */
#define LONGEST_LAUNCH_NS (500 * NS_PER_US)
/* After a sync the caches are cold, so a refill may take several of the job's usual gaps. */
#define REFILL_GAPS 6
#define LEAST_REFILL_NS (2 * NS_PER_MS)
#define MOST_REFILL_NS (10 * NS_PER_MS)

struct walk {
	struct findings *findings;
	int (*visit)(void *context, const struct moment *moment);
	void *context;
	struct interval range;
	struct interval stretch; /* of those recorded, around the range */
	path_list path;
	struct pauses pauses; /* of the gap at hand */
	uint64_t host_code_ns; /* likewise */
	size_t submission; /* that ends it; a move of the tails counts as one */
	double own_ns; /* what is left of its probes' cost */
	bool lacks_syncs;
	size_t next_evidence, next_step;
	uint64_t located_ns; /* the moment's evidence and step hold until then */
	struct moment moment;
	/* The lead over the device that the last sync threw away, and that is not yet made up. */
	double lead_ns;
	struct slice drain;
	size_t drained_before; /* the submission that followed that sync */
};

static bool drains(const struct slice *slice)
{
	return slice->cause == CAUSE_COPY ||
	       (slice->cause == CAUSE_DEVICE_WAIT && slice->subject_type == SUBJECT_CALL &&
		call_is_sync(slice->subject));
}

/* A kept stretch often starts just as the sync that ended the step before returns. */
static void recall_drain(struct walk *walk, uint64_t sent_ns, uint64_t start_ns)
{
	const struct job *job = walk->findings->job;
	size_t count = VEC_COUNT_UNTIL(job->calls, end_ns, start_ns);

	for (; count && job->calls.items[count - 1].end_ns > sent_ns; count--) {
		const struct span *call = &job->calls.items[count - 1];

		if (!call_is_sync(call->code))
			continue;
		walk->lead_ns += (double)(call->end_ns - call->start_ns);
		walk->drain = (struct slice){ .subject = call->code,
					      .subject_type = SUBJECT_CALL,
					      .python_stack = call->python_stack };
		walk->drained_before = walk->submission;
	}
}

static void blame_on_drain(const struct walk *walk, struct slice *slice)
{
	uint64_t usual_ns = MIN(walk->findings->threads.usual_gap_ns, MOST_REFILL_NS);

	if (walk->host_code_ns >
	    MIN(MAX(REFILL_GAPS * usual_ns, LEAST_REFILL_NS), MOST_REFILL_NS)) {
		slice->flags |= SLICE_EXPOSED;
		return;
	}
	slice->cause = CAUSE_SYNC;
	slice->running_stack = slice->python_stack;
	slice->subject_type = walk->drain.subject_type;
	slice->subject = walk->drain.subject;
	slice->python_stack = walk->drain.python_stack;
}

/* Turns the thread's own cause into the cause of starvation, and may shorten the moment. */
static void refine(struct walk *walk, struct moment *moment)
{
	const struct evidence *evidence = moment->evidence;
	struct slice *slice = &moment->path.slice;
	double length_ns = (double)(slice->end_ns - slice->start_ns);

	if (slice->cause == CAUSE_HOST_CODE && walk->host_code_ns > LONGEST_LAUNCH_NS)
		slice->flags |= SLICE_OWN_WORK;
	if (evidence && evidence->kind == EVIDENCE_FORWARDER &&
	    !(evidence->one_undelivered &&
	      (slice->cause == CAUSE_PREEMPTED || slice->cause == CAUSE_THROTTLED ||
	       slice->cause == CAUSE_UNKNOWN))) {
		*slice = (struct slice){ slice->start_ns, slice->end_ns, .cause = CAUSE_FORWARDER,
					 .subject_type = SUBJECT_FACT, .subject = FACT_FORWARDER };
	} else if (drains(slice)) {
		if (walk->drained_before != walk->submission)
			walk->lead_ns = 0;
		if (length_ns - moment->starved_ns > walk->lead_ns)
			walk->drain = *slice;
		walk->drained_before = walk->submission;
		walk->lead_ns += length_ns - moment->starved_ns;
	} else if (slice->cause == CAUSE_PREEMPTED && walk->lead_ns >= 1 &&
		   walk->drained_before == walk->submission) {
		/* A polling sync yields its CPU, and that is still time spent waiting in it. */
		walk->lead_ns += length_ns - moment->starved_ns;
	} else if (slice->cause == CAUSE_HOST_CODE && walk->lead_ns >= 1 &&
		   moment->starved_ns * 2 > length_ns) {
		if (moment->starved_ns > walk->lead_ns) {
			slice->end_ns = slice->start_ns +
					(uint64_t)(length_ns * walk->lead_ns / moment->starved_ns) +
					1;
			moment->starved_ns *= (double)(slice->end_ns - slice->start_ns) / length_ns;
		}
		walk->lead_ns -= moment->starved_ns;
		blame_on_drain(walk, slice);
	}
}

/* Where syncs are so many that they are probed only in bursts, the rest goes by those. */
static void guess_refill(const struct walk *walk, struct moment *moment)
{
	const struct refills *refills = &walk->findings->refills;
	struct slice *slice = &moment->path.slice;

	if (slice->cause == CAUSE_HOST_CODE ? slice->flags & SLICE_OWN_WORK
					    : slice->cause != CAUSE_UNKNOWN || slice->subject_type)
		return;
	if (refills->sync_ns > refills->launching_ns)
		*slice = (struct slice){ slice->start_ns,
					 slice->end_ns,
					 refills->sync.subject,
					 refills->sync.python_stack,
					 .running_stack = slice->python_stack,
					 .cause = moment->starved_ns > 0 ? CAUSE_SYNC
									 : CAUSE_DEVICE_WAIT,
					 .subject_type = refills->sync.subject_type };
	else if (refills->launching_ns <= 0)
		*slice = (struct slice){ slice->start_ns, slice->end_ns, FACT_UNOBSERVED,
					 .cause = CAUSE_UNKNOWN, .subject_type = SUBJECT_FACT };
}

/* Without the probes, the submission would have come that much sooner. */
static void take_out_own_cost(struct walk *walk, struct moment *moment)
{
	enum cause cause = moment->path.slice.cause;

	if (moment->path.thread != moment->next->thread ||
	    (cause != CAUSE_HOST_CODE && cause != CAUSE_SYNC && cause != CAUSE_UNKNOWN))
		return;
	moment->own_ns = MIN(walk->own_ns, moment->starved_ns);
	moment->starved_ns -= moment->own_ns;
	walk->own_ns -= moment->own_ns;
}

/* Sets the moment's evidence and step, and returns when either changes. */
static uint64_t locate(struct walk *walk, uint64_t now_ns)
{
	const evidence_list *layer = &walk->findings->starvation.evidence;
	struct findings *findings = walk->findings;
	uint64_t until_ns = UINT64_MAX;

	while (walk->next_evidence < layer->count &&
	       layer->items[walk->next_evidence].end_ns <= now_ns)
		walk->next_evidence++;
	while (walk->next_step < findings->steps.count &&
	       findings->steps.items[walk->next_step].end_ns <= now_ns)
		walk->next_step++;
	walk->moment.evidence = NULL;
	walk->moment.step = NULL;
	if (walk->next_evidence < layer->count) {
		const struct evidence *evidence = &layer->items[walk->next_evidence];

		walk->moment.evidence = evidence->start_ns <= now_ns ? evidence : NULL;
		until_ns = walk->moment.evidence ? evidence->end_ns : evidence->start_ns;
	}
	if (now_ns < walk->range.start_ns)
		until_ns = MIN(until_ns, walk->range.start_ns);
	if (walk->next_step < findings->steps.count) {
		struct step *step = &findings->steps.items[walk->next_step];

		walk->moment.step = step->start_ns <= now_ns ? step : NULL;
		until_ns = MIN(until_ns, walk->moment.step ? step->end_ns : step->start_ns);
	}
	return until_ns;
}

/* The pause that `now_ns` is in, or NULL. Lowers `*until_ns` to when that changes. */
static const struct pause *pause_at(const struct walk *walk, uint64_t now_ns, uint64_t *until_ns)
{
	size_t next = VEC_COUNT_UNTIL(walk->pauses.list, end_ns, now_ns);
	const struct evidence *evidence = walk->moment.evidence;
	const struct pause *pause;

	if (next == walk->pauses.list.count)
		return NULL;
	pause = &walk->pauses.list.items[next];
	*until_ns = MIN(*until_ns, pause->start_ns <= now_ns ? pause->end_ns : pause->start_ns);
	/* A sync that no probe saw yields too, but with the device at work. */
	if (evidence && evidence->kind == EVIDENCE_PROOF && evidence->idle == 0)
		return NULL;
	return pause->start_ns <= now_ns ? pause : NULL;
}

static int visit_step(struct walk *walk, const struct path_step *step)
{
	uint64_t now_ns = step->slice.start_ns,
		 end_ns = MIN(step->slice.end_ns, walk->range.end_ns);
	struct moment *moment = &walk->moment;
	struct slice *slice = &moment->path.slice;
	int err = 0;

	for (; !err && now_ns < end_ns; now_ns = slice->end_ns) {
		const struct pause *pause;

		if (now_ns >= walk->located_ns)
			walk->located_ns = locate(walk, now_ns);
		moment->path = *step;
		slice->start_ns = now_ns;
		slice->end_ns = MIN(end_ns, walk->located_ns);
		pause = walk->pauses.list.count ? pause_at(walk, now_ns, &slice->end_ns) : NULL;
		if (pause && !pause->is_certain)
			slice->flags |= SLICE_MAYBE_NO_WORK;
		if (pause && pause->is_certain) {
			slice->cause = CAUSE_NO_WORK;
			moment->starved_ns = walk->lead_ns = 0;
		} else {
			moment->starved_ns = starved_within(
				&walk->findings->starvation, moment->evidence, moment->sent_ns,
				(struct interval){ now_ns, slice->end_ns });
		}
		refine(walk, moment);
		moment->own_ns = 0;
		if (walk->own_ns > 0)
			take_out_own_cost(walk, moment);
		if (walk->lacks_syncs)
			guess_refill(walk, moment);
		if (now_ns >= walk->range.start_ns)
			err = walk->visit(walk->context, moment);
	}
	return err;
}

/* Up to `launching_ns` of it went to tasks that no probe saw. */
static int visit_gap(struct walk *walk, uint32_t thread, struct interval gap, uint64_t launching_ns)
{
	int err;

	walk->path.count = walk->host_code_ns = 0;
	err = path_explain(&walk->findings->threads, thread, gap, &walk->path)
		      ?: pauses_find(&walk->pauses, walk->findings, &walk->path, gap);
	VEC_FOR(step, walk->path) {
		if (step->slice.cause == CAUSE_HOST_CODE)
			walk->host_code_ns += step->slice.end_ns - step->slice.start_ns;
	}
	walk->host_code_ns -= MIN(walk->host_code_ns, launching_ns);
	walk->lacks_syncs =
		launching_ns && coverage_is_rationed(walk->findings->job, SOURCE_SYNCS, gap);
	walk->own_ns = walk->moment.next ? walk->findings->send_cost_ns : 0;
	walk->moment.gap_end_ns = gap.end_ns;
	if (walk->submission > walk->drained_before + LONGEST_LEAD)
		walk->lead_ns = 0;
	VEC_FOR(step, walk->path)
		err = err ?: visit_step(walk, step);
	return err;
}

/* Whether a submission goes to the device that the figures are about. */
static bool counts(const struct findings *findings, size_t submission)
{
	const struct job *job = findings->job;

	return !findings->focus || submission >= job->submissions.count ||
	       job->queues.items[job->submissions.items[submission].queue].device ==
		       findings->focus->device;
}

/* How many submissions there are up to the last that counts and is not after `time_ns`. */
static size_t sent_until(const struct findings *findings, uint64_t time_ns)
{
	size_t count = VEC_COUNT_UNTIL(findings->job->submissions, time_ns, time_ns);

	while (count && !counts(findings, count - 1))
		count--;
	return count;
}

/* What the last drain threw away still bears on the range, so the walk begins there. */
static uint64_t last_drain_ns(const struct walk *walk)
{
	const struct job *job = walk->findings->job;
	size_t sent = VEC_COUNT_UNTIL(job->submissions, time_ns, walk->range.start_ns);
	uint64_t oldest_ns =
		sent > LONGEST_LEAD ? job->submissions.items[sent - LONGEST_LEAD - 1].time_ns : 0;

	for (size_t count = VEC_COUNT_UNTIL(job->calls, end_ns, walk->range.start_ns);
	     count && job->calls.items[count - 1].end_ns > MAX(oldest_ns, walk->stretch.start_ns);
	     count--) {
		const struct span *call = &job->calls.items[count - 1];

		if (call_is_sync(call->code) || call->code == CALL_COPY)
			return call->start_ns;
	}
	return walk->range.start_ns;
}

static struct interval stretch_around(const struct findings *findings, struct interval range)
{
	size_t at = VEC_COUNT_UNTIL(findings->recorded, end_ns, range.start_ns);
	struct interval stretch =
		at < findings->recorded.count ? findings->recorded.items[at] : range;

	stretch.start_ns = MAX(stretch.start_ns, trace_held(findings->job->trace).start_ns);
	return (struct interval){ MIN(stretch.start_ns, range.start_ns),
				  MAX(stretch.end_ns, range.end_ns) };
}

/* Nothing says which thread sent what the tails show, but it ran meanwhile. */
static uint32_t unseen_sender(const struct job_threads *threads, const struct unseen_sends *move)
{
	struct interval range = { move->since_ns, move->time_ns };

	if (threads->views[threads->dispatcher].consumer)
		return threads->dispatcher;
	return thread_busy_ns(threads->job->trace->threads.items[threads->producer], range)
		       ? threads->producer
		       : job_threads_stand_in(threads, range);
}

static bool lives_at(const struct job *job, uint32_t index, uint64_t time_ns)
{
	const struct thread *thread = job->trace->threads.items[index];

	return thread->born_ns <= time_ns && (thread->exit_ns ?: UINT64_MAX) > time_ns;
}

/* Where threads take turns, the guessed sender may not have existed for most of the gap. */
static uint32_t living(const struct job *job, uint32_t thread, struct interval gap)
{
	uint64_t middle_ns = gap.start_ns + (gap.end_ns - gap.start_ns) / 2;
	uint32_t first = map_get(&job->trace->thread_by_tid, job->pid);

	return first && !lives_at(job, thread, middle_ns) && lives_at(job, first, middle_ns)
		       ? first
		       : thread;
}

/* A gap ends with a submission or, while those are not seen, with a move of the tails. */
static int walk_gaps(struct walk *walk)
{
	struct findings *findings = walk->findings;
	const struct starvation *starvation = &findings->starvation;
	const struct job *job = findings->job;
	uint64_t from_ns = MAX(last_drain_ns(walk), walk->stretch.start_ns);
	size_t next = sent_until(findings, from_ns);
	size_t moves = VEC_COUNT_UNTIL(starvation->unseen_sends, time_ns, from_ns);
	uint64_t sent_ns = MAX(next ? job->submissions.items[next - 1].time_ns : 0,
			       moves ? starvation->unseen_sends.items[moves - 1].time_ns : 0);
	struct interval gap = { 0, MAX(sent_ns, walk->stretch.start_ns) };
	int err = 0;

	walk->next_evidence = VEC_COUNT_UNTIL(starvation->evidence, end_ns, gap.end_ns);
	walk->next_step = VEC_COUNT_UNTIL(findings->steps, end_ns, gap.end_ns);
	walk->submission = next + moves;
	recall_drain(walk, sent_ns, gap.end_ns);
	for (sent_ns = sent_ns ?: gap.end_ns; !err && gap.end_ns < walk->range.end_ns;) {
		const struct submission *ender =
			next < job->submissions.count ? &job->submissions.items[next] : NULL;
		const struct unseen_sends *move = moves < starvation->unseen_sends.count
							  ? &starvation->unseen_sends.items[moves]
							  : NULL;

		if (!counts(findings, next)) {
			next++;
			continue;
		}
		/* A schedule may have cut away the submission that really ended the last gap. */
		if (ender && ender->time_ns > walk->stretch.end_ns)
			ender = NULL;
		gap = (struct interval){ gap.end_ns,
					 ender ? ender->time_ns : walk->stretch.end_ns };
		walk->moment.sent_ns = sent_ns;
		walk->submission = next + moves;
		if (move && move->time_ns < gap.end_ns) {
			gap.end_ns = move->time_ns;
			walk->moment.next = NULL;
			err = visit_gap(walk,
					living(job, unseen_sender(&findings->threads, move), gap),
					gap, MAX(move->time_ns - move->since_ns, 1));
			moves++;
		} else {
			walk->moment.next = ender;
			err = visit_gap(walk,
					ender ? ender->thread
					      : living(job, findings->threads.producer, gap),
					gap, 0);
			next++;
		}
		sent_ns = gap.end_ns;
	}
	return err;
}

static int walk_window(void *context, struct interval range)
{
	const struct walk *wish = context;
	struct walk walk = { wish->findings, wish->visit, wish->context, range,
			     .stretch = stretch_around(wish->findings, range) };
	int err = walk_gaps(&walk);

	VEC_FREE(walk.path);
	pauses_free(&walk.pauses);
	return err;
}

int moments_walk(struct findings *findings, struct interval range,
		 int (*visit)(void *context, const struct moment *moment), void *context)
{
	return findings_walk(findings, range, walk_window,
			     &(struct walk){ findings, visit, .context = context });
}

int moments_walk_covered(struct findings *findings,
			 int (*visit)(void *context, const struct moment *moment), void *context)
{
	return findings_walk_covered(findings, walk_window,
				     &(struct walk){ findings, visit, .context = context });
}
