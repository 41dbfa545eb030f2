#include "analysis/starvation/starvation.h"

#include "analysis/starvation/blind.h"
#include "analysis/starvation/sync_proofs.h"
#include "analysis/support/statistics.h"
#include "analysis/trace/coverage.h"

/* A send that the hardware has not got after this long is being held up. */
#define DELIVERY_NS (200 * NS_PER_US)
/* A pause between sweeps is a hole if it held a partial one, or is this long and this unusual. */
#define SHORTEST_HOLE_NS (200 * NS_PER_MS)
#define HOLE_PAUSES 8
/* A brief hole is guessed to be like the rest, if whole sweeps outnumber partial ones so. */
#define WHOLE_TO_PARTIAL 4
/* With fewer, the test would favour pauses that began just before the work ended. */
#define LONG_AFTER_PAUSES 16
/* So many show that a forwarder takes its time, and not that the machine stood still once. */
#define FEWEST_LATE_TASKS 3
#define PARTS_PER_MILLION 1e6

struct reading {
	const struct job *job;
	struct starvation *out;
	struct interval extent;
	interval_list unseen; /* sends were not seen then, so the sweeps are all there is */
	size_t next_unseen;
	struct sweep previous;
	uint64_t first_ns;
	uint64_t hole_ns; /* the shortest */
	uint64_t seen_ns; /* the end of the last whole sweep */
	bool has_partial; /* since then */
	size_t partial_sweeps, empty_sweeps;
	uint64_t late_tasks, late_ns; /* found on their way to the hardware, and their ages */
	evidence_list guesses, busy, idle;
	struct blind_time blind;
	struct odds_data data;
};

const char *basis_name(enum basis basis)
{
	static const char *const names[] = { "syncs", "counters", "queue", "task_log" };

	return names[basis];
}

/* The time of a submission, or the nearer end of the history if there is no such. */
static uint64_t sent_before(const struct job *job, size_t count)
{
	return count ? job->submissions.items[count - 1].time_ns : trace_held(job->trace).start_ns;
}

static uint64_t sent_at(const struct job *job, size_t index)
{
	return index < job->submissions.count ? job->submissions.items[index].time_ns
					      : trace_held(job->trace).end_ns;
}

static int extend(evidence_list *layer, struct evidence evidence)
{
	struct evidence *last = VEC_LAST(*layer);

	if (evidence.start_ns >= evidence.end_ns)
		return 0;
	if (last && last->kind == EVIDENCE_PROOF && evidence.kind == EVIDENCE_PROOF &&
	    last->start_ns <= evidence.start_ns && last->end_ns >= evidence.start_ns) {
		last->end_ns = MAX(last->end_ns, evidence.end_ns);
		return 0;
	}
	return LAYER_ADD(*layer, evidence);
}

static int read_pending(struct reading *reading, const struct sweep *sweep)
{
	const struct sweep *previous = &reading->previous;
	uint64_t since_ns = sweep->busy_since_ns ? sweep->busy_since_ns : sweep->start_ns;

	if (previous->state == SWEEP_PENDING && previous->submitted == sweep->submitted)
		since_ns = MIN(since_ns, previous->start_ns);
	return extend(&reading->busy,
		      (struct evidence){ .start_ns = since_ns, .end_ns = sweep->start_ns });
}

static int read_undelivered(struct reading *reading, const struct sweep *sweep)
{
	const struct sweep *previous = &reading->previous;
	uint64_t sent_ns = sent_at(reading->job, sweep->undelivered);
	struct evidence late = {
		.start_ns = MAX(sent_ns, previous->end_ns),
		.end_ns = sweep->end_ns,
		.idle = 1,
		.kind = sweep->forwarded ? EVIDENCE_FORWARDER : EVIDENCE_PROOF,
		.one_undelivered = sweep->undelivered + 1 == sweep->submitted,
	};

	if (sent_ns + DELIVERY_NS > sweep->start_ns)
		return 0;
	/* Otherwise the device was at work for some of the time since the last sweep. */
	if (previous->state != SWEEP_EMPTY || sweep->tail_moved)
		late.start_ns += (late.end_ns - late.start_ns) / 2;
	return extend(&reading->idle, late);
}

static int read_empty(struct reading *reading, const struct sweep *sweep)
{
	const struct sweep *previous = &reading->previous;
	uint64_t sent_ns = sent_before(reading->job, sweep->submitted);
	struct evidence proof = { .start_ns = sweep->end_ns,
				  .end_ns = sent_at(reading->job, sweep->submitted),
				  .idle = 1 };

	if (sweep->undelivered != NO_SUBMISSION)
		return read_undelivered(reading, sweep);
	if (sent_ns >= sweep->start_ns)
		return 0;
	/* Long after the last send, the work is as likely to end at one moment as the next. */
	if (previous->state == SWEEP_PENDING && previous->submitted == sweep->submitted &&
	    previous->start_ns >
		    sent_ns + LONG_AFTER_PAUSES * (sweep->end_ns - previous->start_ns) &&
	    LAYER_ADD(reading->guesses, (struct evidence){ previous->start_ns, sweep->end_ns, 0.5F,
							   .kind = EVIDENCE_SAMPLED }))
		return -ENOMEM;
	return extend(&reading->idle, proof);
}

/* `next` is a cursor in `list`, for stretches that come in order. */
static bool touches(const interval_list *list, size_t *next, struct interval stretch)
{
	while (*next < list->count && list->items[*next].end_ns <= stretch.start_ns)
		++*next;
	return *next < list->count && list->items[*next].start_ns < stretch.end_ns;
}

static bool is_blind(struct reading *reading, struct interval stretch)
{
	return touches(&reading->unseen, &reading->next_unseen, stretch);
}

static int measure_hole(struct reading *reading)
{
	number_list pauses = { 0 };
	uint64_t previous_ns = 0;
	int err = 0;

	VEC_FOR(sample, reading->job->queue_samples) {
		if (!(sample->flags & QUEUE_ENDS_SWEEP))
			continue;
		if (!err && previous_ns)
			err = VEC_PUSH(pauses, (double)(sample->time_ns - previous_ns));
		previous_ns = sample->time_ns;
	}
	reading->hole_ns = HOLE_PAUSES * (uint64_t)quantile(&pauses, 0.5);
	VEC_FREE(pauses);
	return err;
}

static int end_pause(struct reading *reading, uint64_t end_ns)
{
	struct interval pause = { reading->seen_ns, end_ns };
	bool is_hole = reading->has_partial ||
		       pause.start_ns + MAX(reading->hole_ns, SHORTEST_HOLE_NS) < end_ns;

	reading->seen_ns = end_ns;
	reading->has_partial = false;
	return is_hole ? intervals_add(&reading->out->holes, pause) : 0;
}

/*
 * A read that took the sender's CPU saw the queue while the sender stood still, so this narrows
 * `read` to that time. Returns whether the sender is known to have been left alone.
 */
static bool spares_sender(const struct job *job, const struct thread *sender, struct interval *read)
{
	for (size_t i = VEC_COUNT_UNTIL(sender->absences, end_ns, read->start_ns);
	     i < sender->absences.count && sender->absences.items[i].start_ns < read->end_ns; i++) {
		const struct absence *absence = &sender->absences.items[i];

		if (absence->ready_ns != absence->start_ns)
			continue;
		*read = interval_within((struct interval){ absence->start_ns, absence->end_ns },
					*read);
		return false;
	}
	return !coverage_gap_in(job, SOURCE_SCHEDULER, *read) &&
	       !intervals_cover(&job->trace->losses, *read);
}

/*
 * A send that came amid a read shows in it or does not, and so tells on which side of it the queue
 * was looked at. The middle will not do: a sender that waits for our CPU sends as the read ends.
 */
static uint64_t time_of_look(const struct reading *reading, const struct sweep *sweep,
			     struct interval read)
{
	const struct job *job = reading->job;

	if (sweep->state != SWEEP_EMPTY) {
		read.start_ns = MIN(MAX(read.start_ns, sweep->busy_since_ns), read.end_ns);
	} else if (sweep->undelivered == NO_SUBMISSION) {
		read.start_ns =
			MIN(MAX(read.start_ns, sent_before(job, sweep->submitted)), read.end_ns);
	} else if (sent_at(job, sweep->undelivered) > read.start_ns) {
		uint64_t delivery_ns = reading->late_tasks < FEWEST_LATE_TASKS
					       ? 0
					       : 2 * reading->late_ns / reading->late_tasks;

		read.end_ns = MIN(read.end_ns, sent_at(job, sweep->undelivered) + delivery_ns);
	}
	return read.start_ns + (read.end_ns - read.start_ns) / 2;
}

static void count_sample(struct reading *reading, const struct sweep *sweep)
{
	struct interval read = { sweep->start_ns, sweep->end_ns };
	const struct job *job = reading->job;
	uint32_t sender =
		sweep->submitted ? job->submissions.items[sweep->submitted - 1].thread : 0;
	bool is_fair = spares_sender(job, job->trace->threads.items[sender], &read);
	uint64_t look_ns = time_of_look(reading, sweep, read);
	uint64_t missed_ns = sweep->state == SWEEP_EMPTY && sweep->undelivered != NO_SUBMISSION
				     ? sent_at(job, sweep->undelivered)
				     : UINT64_MAX;
	size_t count = sweep->submitted;
	unsigned bin;

	if (is_fair && missed_ns <= read.start_ns && missed_ns + DELIVERY_NS > look_ns) {
		reading->late_tasks++;
		reading->late_ns += read.start_ns - missed_ns;
	}
	while (count && sent_before(reading->job, count) > look_ns)
		count--;
	bin = age_bin(look_ns - MIN(look_ns, sent_before(reading->job, count)));
	reading->data.samples[bin].count++;
	reading->data.samples[bin].idle += sweep->state == SWEEP_EMPTY;
	reading->data.fair_samples[bin].count += is_fair;
	reading->data.fair_samples[bin].idle += is_fair && sweep->state == SWEEP_EMPTY;
}

static int read_tails(struct reading *reading, const struct sweep *sweep)
{
	struct starvation *out = reading->out;

	if (sweep->end_ns > reading->extent.start_ns && sweep->end_ns <= reading->extent.end_ns) {
		out->facts.sweeps += !sweep->is_partial;
		out->facts.graph_movements += sweep->graph_moved;
		out->facts.graph_laps += sweep->graph_lapped;
		if (sweep->state == SWEEP_PENDING && reading->previous.end_ns)
			*(sweep->head_unknown ? &out->facts.unknown_head_ns
					      : &out->facts.known_head_ns) +=
				MIN(sweep->end_ns - reading->previous.end_ns, SHORTEST_HOLE_NS);
	}
	if (!sweep->entries_unseen)
		return 0;
	return VEC_PUSH(out->unseen_sends,
			(struct unseen_sends){ sweep->end_ns, sweep->entries_unseen,
					       reading->previous.end_ns ?: sweep->start_ns });
}

static int read_sweep(void *context, const struct sweep *sweep)
{
	struct reading *reading = context;
	struct starvation *out = reading->out;
	struct interval cell = { reading->previous.end_ns, sweep->end_ns };
	bool empty = sweep->state == SWEEP_EMPTY;
	int err = read_tails(reading, sweep);

	if (err)
		return err;
	/* The read blocked or the recorder was stopped: nobody knows when it looked like this. */
	if (sweep->start_ns + SHORTEST_HOLE_NS < sweep->end_ns)
		return 0;
	out->facts.end_state = sweep->state == SWEEP_PENDING ? END_PENDING
			       : empty			     ? END_EMPTY
							     : END_UNKNOWN;
	if (sweep->is_partial) {
		/* Work that it found is real. But it cannot find none, so it is no fair sample. */
		reading->has_partial = true;
		reading->partial_sweeps++;
		return sweep->busy_since_ns && !is_blind(reading, cell)
			       ? extend(&reading->busy,
					(struct evidence){ .start_ns = sweep->busy_since_ns,
							   .end_ns = sweep->start_ns })
			       : 0;
	}
	if (end_pause(reading, sweep->end_ns))
		return -ENOMEM;
	reading->empty_sweeps += empty;
	if (!out->sweeps++)
		reading->first_ns = sweep->start_ns;
	if (!cell.start_ns || (out->holes.count && VEC_BACK(out->holes).end_ns == cell.end_ns))
		cell.start_ns = sweep->start_ns;
	if (is_blind(reading, cell)) {
		err = blind_time_add(&reading->blind, &reading->previous, sweep, cell);
	} else {
		count_sample(reading, sweep);
		err = empty ? read_empty(reading, sweep) : read_pending(reading, sweep);
	}
	if (!err && sweep->only_communication)
		err = intervals_add(&out->communication, cell);
	reading->previous = *sweep;
	return err;
}

/* Sorts the sampled time by the age of the last submission and by what is known of it. */
static void survey(struct reading *reading)
{
	const struct job *job = reading->job;
	const evidence_list *layer = &reading->out->evidence;
	struct odds_data *data = &reading->data;
	uint64_t now_ns = reading->first_ns, end_ns = reading->previous.end_ns;
	size_t sent = VEC_COUNT_UNTIL(job->submissions, time_ns, now_ns);
	size_t next = VEC_COUNT_UNTIL(*layer, end_ns, now_ns), next_unseen = 0, next_hole = 0;

	while (now_ns < end_ns) {
		const struct evidence *ahead = next < layer->count ? &layer->items[next] : NULL;
		bool inside = ahead && ahead->start_ns <= now_ns;
		uint64_t sent_ns = MIN(now_ns, sent_before(job, sent));
		uint64_t until_ns = MIN(end_ns, sent_at(job, sent));

		if (ahead)
			until_ns = MIN(until_ns, inside ? ahead->end_ns : ahead->start_ns);
		if (!touches(&reading->unseen, &next_unseen,
			     (struct interval){ now_ns, until_ns }) &&
		    !touches(&reading->out->holes, &next_hole,
			     (struct interval){ now_ns, until_ns })) {
			age_histogram_add(&data->all, now_ns - sent_ns, until_ns - sent_ns, 1);
			age_histogram_add(inside ? &data->known_idle : &data->open,
					  now_ns - sent_ns, until_ns - sent_ns,
					  inside ? ahead->idle : 1);
		}
		now_ns = until_ns;
		sent += sent < job->submissions.count && sent_at(job, sent) <= now_ns;
		next += ahead && ahead->end_ns <= now_ns;
	}
}

static void borrow_odds(const struct job *job, struct starvation *out)
{
	struct odds stored = { 0 };

	VEC_FOR(event, job->idle_odds) {
		unsigned bin = event->idle_odds.bin % AGE_BINS;

		stored.idle[bin] = MIN(1, event->idle_odds.idle_ppm / PARTS_PER_MILLION);
		stored.spread[bin] = event->idle_odds.spread_ppm / PARTS_PER_MILLION;
		stored.samples[bin] = event->idle_odds.samples;
	}
	if (odds_sample_count(&stored) <= odds_sample_count(&out->odds))
		return;
	odds_integrate(&stored);
	out->odds = stored;
	out->odds_borrowed = true;
}

void starvation_odds_event(const struct odds *odds, unsigned bin, struct event *event)
{
	event->kind = EVENT_IDLE_ODDS;
	event->idle_odds.bin = bin;
	event->idle_odds.idle_ppm = (uint32_t)(odds->idle[bin] * PARTS_PER_MILLION);
	event->idle_odds.spread_ppm = (uint32_t)(odds->spread[bin] * PARTS_PER_MILLION);
	event->idle_odds.samples = odds->samples[bin];
}

static int paint_unknown(const interval_list *unknown, float brief_idle, evidence_list *base,
			 evidence_list *scratch)
{
	VEC_FOR(stretch, *unknown) {
		bool is_brief = stretch->end_ns - stretch->start_ns < SHORTEST_HOLE_NS;

		if (LAYER_ADD(*scratch, (struct evidence){ stretch->start_ns, stretch->end_ns,
							   is_brief ? brief_idle : 0,
							   .kind = EVIDENCE_COARSE }))
			return -ENOMEM;
	}
	return LAYER_PAINT(*base, *scratch);
}

static float usual_idle(const struct reading *reading)
{
	size_t whole = reading->out->sweeps;

	return whole > WHOLE_TO_PARTIAL * reading->partial_sweeps
		       ? (float)reading->empty_sweeps / (float)whole
		       : 0;
}

/* Later layers win. Sweeps see the queue itself, so they overrule what syncs suggest. */
static int paint(struct reading *reading)
{
	const struct job *job = reading->job;
	evidence_list *base = &reading->out->evidence, scratch = { 0 };
	bool failed = LAYER_PAINT(*base, reading->guesses) ||
		      paint_unknown(&reading->out->holes, usual_idle(reading), base, &scratch);

	if (job->submissions.count && !reading->out->sweeps)
		failed = failed || prove_busy_from_waits(job, &scratch) ||
			 LAYER_PAINT(*base, scratch);
	if (job->sent)
		failed = failed || prove_idle_from_syncs(job, &scratch) ||
			 LAYER_PAINT(*base, scratch);
	failed = failed || LAYER_PAINT(*base, reading->busy) || LAYER_PAINT(*base, reading->idle) ||
		 paint_unknown(&reading->unseen, 0, base, &scratch) ||
		 LAYER_PAINT(*base, reading->blind.layer);
	VEC_FREE(scratch);
	return failed ? -ENOMEM : 0;
}

static int find_blind_time(struct reading *reading)
{
	const struct job *job = reading->job;
	int err = coverage_gaps(job, SOURCE_SENDS, &reading->unseen);

	/* A probe that saw nothing at all is not known to work. */
	if (!err && !job->sent)
		err = VEC_PUSH(reading->unseen, ALL_TIME);
	VEC_FOR(loss, job->trace->losses)
		err = err ?: VEC_PUSH(reading->unseen, *loss);
	intervals_merge(&reading->unseen);
	return err;
}

int starvation_measure(const struct job *job, struct interval extent, struct heads *heads,
		       struct starvation *out)
{
	struct interval held = trace_held(job->trace);
	struct reading reading = {
		.job = job,
		.out = out,
		.extent = extent,
		.seen_ns = MAX(job->attached_ns, held.start_ns),
	};
	int err;

	*out = (struct starvation){ .basis = BASIS_SYNCS };
	err = blind_time_begin(&reading.blind, job) ?: find_blind_time(&reading);
	err = err ?: measure_hole(&reading) ?: sweeps_walk(job, heads, read_sweep, &reading);
	blind_time_end(&reading.blind);
	if (!err && (out->sweeps || job->idle_odds.count))
		err = end_pause(&reading, held.end_ns);
	if (!err)
		err = paint(&reading);
	if (!err && out->sweeps) {
		out->basis = BASIS_QUEUE;
		survey(&reading);
		odds_learn(&reading.data, &out->odds);
	}
	/* A kept step may be over before the queues were found. */
	borrow_odds(job, out);
	if (out->odds_borrowed)
		out->basis = BASIS_QUEUE;
	VEC_FREE(reading.unseen);
	VEC_FREE(reading.guesses);
	VEC_FREE(reading.busy);
	VEC_FREE(reading.idle);
	blind_time_free(&reading.blind);
	return err;
}

void starvation_free(struct starvation *starvation)
{
	VEC_FREE(starvation->evidence);
	VEC_FREE(starvation->communication);
	VEC_FREE(starvation->holes);
	VEC_FREE(starvation->unseen_sends);
}
