#include "analysis/verdict/moments.h"

struct walk {
	struct findings *findings;
	int (*visit)(void *context, const struct moment *moment);
	void *context;
	struct interval range;
	path_list path;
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

/* A range often starts just as the sync that ended the step before returns. */
static void recall_drain(struct walk *walk, size_t submission)
{
	const struct job *job = walk->findings->job;
	size_t count = VEC_COUNT_UNTIL(job->calls, end_ns, walk->range.start_ns);
	uint64_t sent_ns = submission ? job->submissions.items[submission - 1].time_ns : 0;

	for (; count && job->calls.items[count - 1].end_ns > sent_ns; count--) {
		const struct span *call = &job->calls.items[count - 1];

		if (!call_is_sync(call->code))
			continue;
		walk->lead_ns += (double)(call->end_ns - call->start_ns);
		walk->drain = (struct slice){ .subject = call->code,
					      .subject_type = SUBJECT_CALL,
					      .python_stack = call->python_stack };
		walk->drained_before = submission;
	}
}

static void blame_on_drain(const struct walk *walk, struct slice *slice)
{
	slice->cause = CAUSE_SYNC;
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

	if (evidence && evidence->kind == EVIDENCE_FORWARDER &&
	    !(evidence->one_undelivered &&
	      (slice->cause == CAUSE_PREEMPTED || slice->cause == CAUSE_THROTTLED ||
	       slice->cause == CAUSE_UNKNOWN))) {
		*slice = (struct slice){ slice->start_ns, slice->end_ns, .cause = CAUSE_FORWARDER,
					 .subject_type = SUBJECT_FACT, .subject = FACT_FORWARDER };
	} else if (drains(slice)) {
		if (walk->drained_before != moment->submission)
			walk->lead_ns = 0;
		if (length_ns - moment->starved_ns > walk->lead_ns)
			walk->drain = *slice;
		walk->drained_before = moment->submission;
		walk->lead_ns += length_ns - moment->starved_ns;
	} else if (slice->cause == CAUSE_PREEMPTED && walk->lead_ns >= 1 &&
		   walk->drained_before == moment->submission) {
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
	if (walk->next_step < findings->steps.count) {
		struct step *step = &findings->steps.items[walk->next_step];

		walk->moment.step = step->start_ns <= now_ns ? step : NULL;
		until_ns = MIN(until_ns, walk->moment.step ? step->end_ns : step->start_ns);
	}
	return until_ns;
}

static int visit_step(struct walk *walk, const struct path_step *step, bool is_pause)
{
	uint64_t now_ns = MAX(step->slice.start_ns, walk->range.start_ns);
	uint64_t end_ns = MIN(step->slice.end_ns, walk->range.end_ns);
	struct moment *moment = &walk->moment;
	struct slice *slice = &moment->path.slice;
	int err = 0;

	for (; !err && now_ns < end_ns; now_ns = slice->end_ns) {
		if (now_ns >= walk->located_ns)
			walk->located_ns = locate(walk, now_ns);
		moment->path = *step;
		slice->start_ns = now_ns;
		slice->end_ns = MIN(end_ns, walk->located_ns);
		moment->starved_ns =
			starved_within(&walk->findings->starvation, moment->evidence,
				       moment->sent_ns, (struct interval){ now_ns, slice->end_ns });
		/* A sync that began before the probes yields too, but with the device at work. */
		if (is_pause && !(moment->evidence && moment->evidence->kind == EVIDENCE_PROOF &&
				  moment->evidence->idle == 0)) {
			slice->cause = CAUSE_NO_WORK;
			moment->starved_ns = 0;
			walk->lead_ns = 0;
		}
		refine(walk, moment);
		err = walk->visit(walk->context, moment);
	}
	return err;
}

/* The steps of the path from a server's first wait for work to its last, if that is long. */
static struct interval find_pause(const struct walk *walk)
{
	struct interval pause = { 0, 0 };
	uint64_t waited_ns = 0;

	VEC_FOR(step, walk->path) {
		if (!(step->slice.flags & SLICE_AWAITS_WORK))
			continue;
		if (!waited_ns)
			pause.start_ns = step->slice.start_ns;
		pause.end_ns = step->slice.end_ns;
		waited_ns += step->slice.end_ns - step->slice.start_ns;
	}
	return waited_ns > walk->findings->pause_ns ? pause : (struct interval){ 0, 0 };
}

static int visit_gap(struct walk *walk, uint32_t thread, struct interval gap)
{
	struct interval pause = { 0, 0 };
	int err;

	walk->path.count = 0;
	err = path_explain(&walk->findings->threads, thread, gap, &walk->path);
	if (gap.end_ns - gap.start_ns > walk->findings->pause_ns)
		pause = find_pause(walk);
	VEC_FOR(step, walk->path) {
		/* What happens between two waits delays no request. */
		bool is_pause = pause.end_ns &&
				overlap_ns(step->slice.start_ns, step->slice.end_ns, pause) > 0;

		if (!err)
			err = visit_step(walk, step, is_pause);
	}
	return err;
}

int moments_walk(struct findings *findings, struct interval range,
		 int (*visit)(void *context, const struct moment *moment), void *context)
{
	const struct job *job = findings->job;
	size_t next = VEC_COUNT_UNTIL(job->submissions, time_ns, range.start_ns);
	struct walk walk = {
		.findings = findings,
		.visit = visit,
		.context = context,
		.range = range,
		.next_evidence =
			VEC_COUNT_UNTIL(findings->starvation.evidence, end_ns, range.start_ns),
		.next_step = VEC_COUNT_UNTIL(findings->steps, end_ns, range.start_ns),
	};
	struct interval gap = { 0, range.start_ns };
	int err = 0;

	recall_drain(&walk, next);
	for (; !err && gap.end_ns < range.end_ns; next++) {
		const struct submission *ender =
			next < job->submissions.count ? &job->submissions.items[next] : NULL;

		/* A schedule may have cut away the submission that really ended the last gap. */
		if (ender && job->kept_steps.count && ender->time_ns > range.end_ns)
			ender = NULL;
		gap = (struct interval){ gap.end_ns, ender ? ender->time_ns : range.end_ns };
		walk.moment.sent_ns =
			next ? job->submissions.items[next - 1].time_ns : range.start_ns;
		walk.moment.submission = next;
		err = visit_gap(&walk, ender ? ender->thread : findings->threads.producer, gap);
	}
	VEC_FREE(walk.path);
	return err;
}

int moments_walk_covered(struct findings *findings,
			 int (*visit)(void *context, const struct moment *moment), void *context)
{
	int err = 0;

	VEC_FOR(range, findings->covered)
		err = err ?: moments_walk(findings, *range, visit, context);
	return err;
}
