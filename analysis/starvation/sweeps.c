#include "analysis/starvation/sweeps.h"

#include "analysis/starvation/earlier_tasks.h"
#include "analysis/trace/coverage.h"

/* More than the deepest ring holds. */
#define REMEMBERED_ENTRIES 8192
/* No forwarder stays behind for this long: we counted a send that failed. */
#define MAX_LAG_NS (2 * NS_PER_S)
/* By then, the tails show all that was sent before the send probe came back. */
#define SETTLED_NS (10 * NS_PER_MS)
/* A schedule stores less than this on either side of its kept steps. */
#define KEPT_MARGIN_NS (2 * NS_PER_MS)
/* A queue that is sent to this early in a recording was probably in use before it. */
#define EARLY_NS (2 * NS_PER_S)

struct queue_view {
	size_t *senders; /* the submission behind each recent ring entry */
	uint64_t sent; /* entries, during the recording */
	uint64_t shown; /* of those, the ones that the tail had reached when it was last sampled */
	uint64_t sampled_ns;
	uint64_t drained_at; /* `sent` when it was last seen empty */
	int64_t finished; /* entries of `sent` that the head has passed; below 0, it has yet to */
	struct earlier_tasks earlier;
	bool knows_earlier;
	bool missed_sends; /* so the period of the earlier tasks may have slipped since */
	bool has_collectives; /* among `senders`, ever */
	const struct kept_step *resumed; /* `walk.resumed` when it was last sampled */
	uint64_t sent_ns; /* its latest submission */
	bool in_doubt; /* it is listed in `walk.doubtful` */
	bool sampled, is_anchored, was_empty, was_graph, loops;
	uint16_t head, tail;
	uint32_t origin; /* ring position of our entry 0 */
	uint64_t caught_up_ns, behind_ns;
	uint64_t moved_ns;
	size_t sweep; /* the last one that read it, from 1 */
};

struct walk {
	const struct job *job;
	struct heads *heads;
	struct queue_view *queues;
	VEC(uint16_t) doubtful; /* queues that were sent to since they were last seen empty */
	size_t submitted, number;
	size_t kept; /* steps that have begun */
	const struct kept_step *resumed; /* the first of the current cycle's */
	uint64_t unbroken_ns; /* no send is missing between a later one and now */
	struct sweep sweep;
	size_t calls; /* that have ended */
	bool communicates; /* some head in this sweep is a collective */
	bool computes; /* some head in this sweep is neither a collective nor a wait */
};

static int doubt(struct walk *walk, uint16_t queue)
{
	if (walk->queues[queue].in_doubt)
		return 0;
	walk->queues[queue].in_doubt = true;
	return VEC_PUSH(walk->doubtful, queue);
}

static int add_entries(struct queue_view *queue, size_t submission, uint32_t entries)
{
	if (!queue->senders && !(queue->senders = calloc(REMEMBERED_ENTRIES, sizeof(size_t))))
		return -ENOMEM;
	for (unsigned i = 0; i < entries; i++)
		queue->senders[queue->sent++ % REMEMBERED_ENTRIES] = submission;
	return 0;
}

static int advance(struct walk *walk, uint64_t until_ns)
{
	const struct job *job = walk->job;

	for (; walk->submitted < job->submissions.count; walk->submitted++) {
		const struct submission *submission = &job->submissions.items[walk->submitted];
		struct queue_view *queue = &walk->queues[submission->queue];

		if (submission->time_ns > until_ns)
			break;
		if (add_entries(queue, walk->submitted, submission->entries))
			return -ENOMEM;
		queue->has_collectives |= submission->class == TASK_COLLECTIVE;
		queue->sent_ns = submission->time_ns;
		if (doubt(walk, submission->queue))
			return -ENOMEM;
	}
	return 0;
}

/* The submission behind the entry `back` places from the newest, which is 1. */
static size_t sender(const struct queue_view *queue, uint64_t back)
{
	if (!queue->senders || !back || back > queue->sent || back > REMEMBERED_ENTRIES)
		return NO_SUBMISSION;
	return queue->senders[(queue->sent - back) % REMEMBERED_ENTRIES];
}

static bool is_recorded(const struct walk *walk, size_t submission)
{
	return submission != NO_SUBMISSION &&
	       walk->job->submissions.items[submission].time_ns >= walk->unbroken_ns;
}

/* The sender of an entry or, if that was not recorded, one that is like it. */
static size_t task_at(const struct walk *walk, const struct queue_view *queue, uint64_t back)
{
	size_t task = sender(queue, back);

	if (is_recorded(walk, task))
		return task;
	return queue->missed_sends
		       ? NO_SUBMISSION
		       : earlier_task_like(&queue->earlier, (int64_t)queue->sent - (int64_t)back);
}

/* The entries of the newest send, if a full ring is still refusing it. */
static uint32_t refused_entries(const struct job *job, const struct queue_view *queue,
				uint64_t time_ns)
{
	size_t newest = sender(queue, 1), next;
	const struct submission *sent;
	const span_list *streaks;

	if (newest == NO_SUBMISSION)
		return 0;
	sent = &job->submissions.items[newest];
	streaks = &job->trace->threads.items[sent->thread]->spans[SPAN_RING_FULL];
	next = VEC_COUNT_UNTIL(*streaks, end_ns, time_ns);
	return next < streaks->count && streaks->items[next].start_ns <= sent->time_ns
		       ? sent->entries
		       : 0;
}

/*
 * How many entries the host has sent that the hardware's tail does not show. That tail is never
 * ahead of the host's, so the sample in which it is furthest on anchors our count in the ring.
 */
static uint32_t lag_of(const struct job *job, struct queue_view *queue,
		       const struct queue_sample *sample)
{
	uint32_t host_tail = (queue->origin + queue->sent) % sample->depth;
	uint32_t lag = ring_distance(sample->tail, host_tail, sample->depth);

	if (!queue->is_anchored || !lag || lag > queue->sent || lag > sample->depth * 7U / 8 ||
	    sample->time_ns > queue->caught_up_ns + MAX_LAG_NS) {
		lag = refused_entries(job, queue, sample->time_ns);
		queue->origin = ring_distance((queue->sent - lag) % sample->depth, sample->tail,
					      sample->depth);
		queue->caught_up_ns = sample->time_ns;
	}
	return lag;
}

/* Whether a queue that the host does not feed holds work, or just a loaded graph. */
static bool runs_unfed(struct queue_view *queue, const struct queue_sample *sample)
{
	queue->was_graph |= sample->flags & QUEUE_PARKED && !queue->was_empty;
	/* A graph's head goes back to its start when a replay ends. */
	return !queue->was_graph || (queue->sampled && sample->head > queue->head);
}

static void note_head(struct walk *walk, size_t head, uint16_t flags)
{
	struct sweep *sweep = &walk->sweep;
	uint8_t class =
		head == NO_SUBMISSION ? TASK_KERNEL : walk->job->submissions.items[head].class;

	if (head == NO_SUBMISSION && flags & QUEUE_AT_ANY) {
		walk->communicates |= flags & QUEUE_AT_COLLECTIVE;
		walk->computes |= flags & QUEUE_AT_WORK;
		return;
	}
	sweep->head_unknown |= head == NO_SUBMISSION;
	if (class == TASK_COLLECTIVE)
		sweep->collective = MIN(sweep->collective, head);
	walk->communicates |= class == TASK_COLLECTIVE;
	walk->computes |= class != TASK_COLLECTIVE && class != TASK_WAIT;
}

static void note_pending(struct walk *walk, const struct queue_view *queue,
			 const struct queue_sample *sample, uint32_t lag, uint64_t cell_ns)
{
	uint32_t pending = queue_sample_pending(sample);
	const struct submission *submissions = walk->job->submissions.items;
	struct sweep *sweep = &walk->sweep;
	size_t head = task_at(walk, queue, pending + lag), no_older = sender(queue, pending);
	/* What is older than the recording has been there since its start. */
	uint64_t since_ns = no_older != NO_SUBMISSION ? submissions[no_older].time_ns
			    : pending > queue->sent   ? trace_held(walk->job->trace).start_ns
						      : sweep->start_ns;

	since_ns = MAX(MAX(since_ns, queue->behind_ns), 1);
	if (!sweep->busy_since_ns || since_ns < sweep->busy_since_ns)
		sweep->busy_since_ns = since_ns;
	note_head(walk, head, sample->flags);
	if (walk->heads)
		heads_add_sample(walk->heads, head, cell_ns);
}

static void note_finished(struct walk *walk, struct queue_view *queue,
			  const struct queue_sample *sample, uint32_t unfinished, uint64_t cell_ns)
{
	size_t *newest = &walk->sweep.finished_collective;

	if (!queue->is_anchored)
		queue->finished = (int64_t)queue->sent - unfinished;
	if (!queue->has_collectives && !queue->earlier.period.count && !walk->heads)
		queue->finished = MAX(queue->finished, (int64_t)queue->sent - unfinished);
	for (; queue->finished + unfinished < (int64_t)queue->sent; queue->finished++) {
		size_t passed = task_at(walk, queue, queue->sent - queue->finished);

		if (passed == NO_SUBMISSION)
			continue;
		if (walk->job->submissions.items[passed].class == TASK_COLLECTIVE &&
		    (*newest == NO_SUBMISSION || passed > *newest))
			*newest = passed;
		if (walk->heads)
			heads_add_pass(walk->heads, passed, sample, cell_ns);
	}
}

/* While the send probe is off, a tail moves by more than the sends that were seen. */
static int add_unseen_sends(struct walk *walk, const struct queue_sample *sample)
{
	struct queue_view *queue = &walk->queues[sample->queue];
	uint64_t shown = queue->shown + ring_distance(queue->tail, sample->tail, sample->depth);
	uint64_t since_ns = queue->sampled_ns - MIN(queue->sampled_ns, SETTLED_NS);

	if (!queue->is_anchored || shown <= queue->sent ||
	    !coverage_gap_in(walk->job, SOURCE_SENDS,
			     (struct interval){ since_ns, sample->time_ns }))
		return 0;
	walk->sweep.entries_unseen += shown - queue->sent;
	queue->missed_sends = true;
	return add_entries(queue, NO_SUBMISSION, shown - queue->sent);
}

static void take_sample(struct walk *walk, const struct queue_sample *sample)
{
	struct queue_view *queue = &walk->queues[sample->queue];
	uint32_t pending = queue_sample_pending(sample);
	uint32_t lag = lag_of(walk->job, queue, sample);
	bool moved = queue->sampled && sample->head != queue->head;
	bool grew = queue->sampled && sample->tail != queue->tail;
	uint64_t cell_ns = queue->is_anchored ? sample->time_ns - queue->sampled_ns : UINT64_MAX;
	struct sweep *sweep = &walk->sweep;

	if (grew) {
		sweep->entries_seen += ring_distance(queue->tail, sample->tail, sample->depth);
		queue->was_graph = false;
	}
	note_finished(walk, queue, sample, pending + lag, cell_ns);
	sweep->is_partial |= sample->flags & QUEUE_SWEEP_PARTIAL;
	sweep->head_inferred |= sample->flags & QUEUE_AT_ANY;
	sweep->head_moved |= moved;
	sweep->graph_lapped |=
		(queue->was_graph || queue->loops) && moved && sample->head < queue->head;
	sweep->tail_moved |= grew;
	if (!pending) {
		queue->was_empty = true;
		queue->drained_at = queue->sent - lag;
		if (lag) {
			sweep->undelivered = MIN(sweep->undelivered, sender(queue, lag));
			sweep->forwarded |= sample->flags & QUEUE_FORWARDED;
			queue->behind_ns = sample->time_ns;
		}
	} else if (walk->job->queues.items[sample->queue].fed || grew) {
		sweep->state = SWEEP_PENDING;
		note_pending(walk, queue, sample, lag, cell_ns);
	} else if (runs_unfed(queue, sample)) {
		sweep->state = SWEEP_PENDING;
		/* Tasks that were sent before the recording only ever get fewer. */
		queue->loops |= queue->sampled &&
				pending > ring_distance(queue->head, queue->tail, sample->depth);
		sweep->graph_moved |= moved && (queue->was_graph || queue->loops);
		walk->computes = true;
	}
	queue->sampled = queue->is_anchored = true;
	queue->shown = queue->sent - MIN(lag, queue->sent);
	queue->sampled_ns = sample->time_ns;
	queue->head = sample->head;
	queue->tail = sample->tail;
	queue->sweep = walk->number;
}

/* Its id may come back as a new queue's. */
static void forget_queue(struct queue_view *queue)
{
	queue->drained_at = queue->sent;
	queue->sampled = queue->is_anchored = false;
}

/* When the last device sync began that has returned since the sweep before, or 0. */
static uint64_t last_drain(struct walk *walk)
{
	const struct job *job = walk->job;
	uint64_t start_ns = 0;

	for (; walk->calls < job->calls.count; walk->calls++) {
		const struct span *call = &job->calls.items[walk->calls];

		if (call->end_ns > walk->sweep.start_ns)
			break;
		if (call->code == CALL_DEVICE_SYNC && !call->open && !call->result &&
		    job->host_devices.count <= 1)
			start_ns = call->start_ns;
	}
	return start_ns;
}

/* Whether every queue that may hold work was in this sweep. */
static bool covers_all(struct walk *walk)
{
	uint64_t drained_ns = last_drain(walk);
	bool covered = true;
	size_t kept = 0;

	VEC_FOR(index, walk->doubtful) {
		struct queue_view *queue = &walk->queues[*index];

		if (queue->sent_ns < drained_ns)
			queue->drained_at = queue->sent;
		queue->in_doubt = queue->drained_at != queue->sent;
		if (queue->in_doubt)
			walk->doubtful.items[kept++] = *index;
		covered &= !queue->in_doubt || queue->sweep == walk->number;
	}
	walk->doubtful.count = kept;
	return covered;
}

static void end_sweep(struct walk *walk, uint64_t end_ns)
{
	struct sweep *sweep = &walk->sweep;

	sweep->end_ns = end_ns;
	sweep->submitted = walk->submitted;
	sweep->is_partial |= !covers_all(walk);
	if (sweep->is_partial && sweep->state == SWEEP_EMPTY)
		sweep->state = SWEEP_UNKNOWN;
	sweep->only_communication = walk->communicates && !walk->computes && !sweep->is_partial;
}

static uint64_t sweep_start(const struct queue_sample *sample)
{
	return sample->time_ns - sample->read_ns;
}

uint64_t sweep_before(const struct job *job, uint64_t time_ns)
{
	const struct queue_sample *samples = job->queue_samples.items;
	size_t end = VEC_COUNT_UNTIL(job->queue_samples, time_ns, time_ns);

	while (end && !(samples[end - 1].flags & QUEUE_ENDS_SWEEP))
		end--;
	return end && sweep_start(&samples[end - 1]) + SWEEP_REACH_NS >= time_ns
		       ? sweep_start(&samples[end - 1])
		       : time_ns;
}

uint64_t sweep_after(const struct job *job, uint64_t time_ns)
{
	VEC_FOR_WITHIN(sample, job->queue_samples, time_ns,
		       ((struct interval){ time_ns, time_ns + SWEEP_REACH_NS })) {
		if (sample->flags & QUEUE_ENDS_SWEEP && sweep_start(sample) > time_ns)
			return sample->time_ns;
	}
	return 0;
}

/* From when on the samples are those of a kept step. */
static bool has_reached(const struct job *job, const struct kept_step *step, uint64_t time_ns)
{
	return step->start_ns <= time_ns + KEPT_MARGIN_NS ||
	       (step->start_ns <= time_ns + SWEEP_REACH_NS &&
		sweep_before(job, step->start_ns) <= time_ns);
}

/* A schedule drops the sends between its cycles, so our count of entries starts afresh. */
static void follow_schedule(struct walk *walk, struct queue_view *queue, uint64_t time_ns)
{
	const struct kept_step *steps = walk->job->kept_steps.items;

	for (; walk->kept < walk->job->kept_steps.count &&
	       has_reached(walk->job, &steps[walk->kept], time_ns);
	     walk->kept++) {
		uint64_t paused_ns = walk->kept ? steps[walk->kept - 1].end_ns + KEPT_MARGIN_NS : 0;

		if (paused_ns > steps[walk->kept].start_ns)
			continue;
		walk->resumed = &steps[walk->kept];
		walk->unbroken_ns = paused_ns;
	}
	if (queue->resumed == walk->resumed)
		return;
	queue->resumed = walk->resumed;
	queue->knows_earlier = queue->missed_sends = queue->is_anchored = false;
}

static int learn_earlier_tasks(struct walk *walk, const struct queue_sample *sample)
{
	struct queue_view *queue = &walk->queues[sample->queue];
	uint32_t pending = queue_sample_pending(sample);

	follow_schedule(walk, queue, sample->time_ns);
	if (queue->knows_earlier || !pending || !walk->job->queues.items[sample->queue].fed ||
	    queue->missed_sends || is_recorded(walk, sender(queue, pending)))
		return 0;
	queue->knows_earlier = true;
	return earlier_tasks_learn(walk->job, sample->queue, walk->resumed, walk->submitted,
				   queue->sent, &queue->earlier);
}

/* One that is never read may hold work from before the recording, too. */
static int doubt_unsampled(struct walk *walk)
{
	const struct job *job = walk->job;
	size_t early = VEC_COUNT_UNTIL(job->submissions, time_ns, job->attached_ns + EARLY_NS);
	int err = 0;

	for (size_t i = 0; !err && i < early; i++) {
		uint16_t queue = job->submissions.items[i].queue;

		if (job->queues.items[queue].is_sampled)
			continue;
		walk->queues[queue].drained_at = UINT64_MAX;
		err = doubt(walk, queue);
	}
	return err;
}

int sweeps_walk(const struct job *job, struct heads *heads,
		int (*visit)(void *context, const struct sweep *sweep), void *context)
{
	struct walk walk = { job, .heads = heads };
	bool begins = true;
	int err = 0;

	walk.queues = calloc(job->queues.count + 1, sizeof(*walk.queues));
	if (!walk.queues)
		return -ENOMEM;
	err = doubt_unsampled(&walk);
	for (size_t i = 0; !err && i < job->queue_samples.count; i++) {
		const struct queue_sample *sample = &job->queue_samples.items[i];

		if (begins) {
			walk.number++;
			walk.computes = walk.communicates = false;
			walk.sweep = (struct sweep){ .start_ns = sweep_start(sample),
						     .state = SWEEP_EMPTY,
						     .undelivered = NO_SUBMISSION,
						     .collective = NO_SUBMISSION,
						     .finished_collective = NO_SUBMISSION };
		}
		err = advance(&walk, sample->time_ns) ?: add_unseen_sends(&walk, sample) ?: learn_earlier_tasks(&walk, sample);
		if (err)
			break;
		if (sample->flags & QUEUE_FREED)
			forget_queue(&walk.queues[sample->queue]);
		else
			take_sample(&walk, sample);
		begins = sample->flags & QUEUE_ENDS_SWEEP;
		if (begins) {
			end_sweep(&walk, sample->time_ns);
			err = heads ? heads_end_sweep(heads, sample) : 0;
			err = err ?: visit(context, &walk.sweep);
		}
	}
	for (size_t i = 0; i < job->queues.count; i++) {
		free(walk.queues[i].senders);
		VEC_FREE(walk.queues[i].earlier.period);
	}
	free(walk.queues);
	VEC_FREE(walk.doubtful);
	return err;
}
