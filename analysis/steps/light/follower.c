#include "analysis/steps/light/follower.h"

/* So many tasks may be sent while a queue is being read. */
#define READING_TASKS 6
/* A tail may have gone round unseen in a longer pause between two sweeps. */
#define LONGEST_PAUSE_NS (100 * NS_PER_MS)
#define LOST_STEPS 8

static bool cuts_at_anchors(const struct step_pattern *pattern)
{
	return pattern->anchors && (pattern->ends_at_anchor || !pattern->is_steady);
}

int step_follower_learn(struct step_follower *follower, const struct job *job,
			const interval_list *steps, unsigned sources)
{
	struct step_pattern *pattern = &follower->pattern;
	uint64_t end_ns = VEC_BACK(*steps).end_ns;
	int err;

	step_pattern_free(pattern);
	err = step_pattern_learn(job, steps, sources, pattern);
	follower->boundary_ns = follower->called_ns = end_ns;
	follower->least = follower->most = pattern->origin;
	follower->before[0] = (struct tail_reading){ end_ns, end_ns, pattern->origin };
	follower->before[1] = follower->before[0];
	follower->anchors = 0;
	follower->is_in_phase = pattern->is_steady;
	follower->is_lost = false;
	return err;
}

void step_follower_free(struct step_follower *follower)
{
	step_pattern_free(&follower->pattern);
	VEC_FREE(follower->steps);
}

static int cut(struct step_follower *follower, uint64_t time_ns, bool is_usual)
{
	struct followed_step step = { follower->boundary_ns,
				      MAX(time_ns, follower->boundary_ns + 1), .counts = { 0 } };

	if (is_usual)
		step.counts = follower->pattern.counts;
	follower->is_in_phase &= is_usual;
	follower->boundary_ns = step.end_ns;
	follower->anchors = 0;
	return VEC_PUSH(follower->steps, step);
}

/* When it returned, the tails stood between `least` and `most`. */
static int take_anchor(struct step_follower *follower, const struct span *call, int64_t least,
		       int64_t most)
{
	const struct step_pattern *pattern = &follower->pattern;
	int64_t low = MAX(least, follower->least + pattern->entries);
	int64_t high = MIN(most, follower->most + pattern->entries);
	bool is_usual = pattern->is_steady && low <= high;
	bool is_early = pattern->is_steady ? most < follower->least + pattern->entries
					   : most == follower->least;

	/* One that comes too early is an extra, such as for logging, unless the step is shorter. */
	if (++follower->anchors < pattern->anchors ||
	    (is_early && (pattern->anchors > 1 || least <= follower->most ||
			  call->end_ns - follower->boundary_ns < pattern->step_ns / 2)))
		return 0;
	follower->least = is_usual ? low : least;
	follower->most = is_usual ? high : most;
	return cut(follower, call->end_ns, is_usual);
}

static void check_sync(struct step_follower *follower, int64_t least, int64_t most)
{
	const struct step_pattern *pattern = &follower->pattern;
	bool fits = false;

	VEC_FOR(place, pattern->sync_places) {
		int64_t ahead = (follower->least + *place - least) % pattern->entries;

		fits |= (ahead + pattern->entries) % pattern->entries <= most - least;
	}
	follower->is_in_phase &= fits;
}

static int take_calls(struct step_follower *follower, const struct job *job,
		      const struct tail_reading *now)
{
	struct interval range = { follower->called_ns, MAX(follower->called_ns, now->start_ns) };
	const struct step_pattern *pattern = &follower->pattern;
	int err = 0;

	VEC_FOR_WITHIN(call, job->calls, end_ns, range) {
		int64_t least = follower->before[call->end_ns < follower->before[0].end_ns].entries;

		if (err || call->open)
			continue;
		if (cuts_at_anchors(pattern) && call->code == pattern->anchor)
			err = take_anchor(follower, call, least, now->entries);
		else if (!cuts_at_anchors(pattern) && call_is_sync(call->code))
			check_sync(follower, least, now->entries);
	}
	follower->called_ns = range.end_ns;
	return err;
}

static bool ends_step(const struct step_follower *follower, const struct job *job, size_t index)
{
	const struct submission *sent = job->submissions.items;

	return index < job->submissions.count && sent[index].time_ns > follower->boundary_ns &&
	       sent[index].op == follower->pattern.last_op &&
	       (index + 1 == job->submissions.count ||
		sent[index + 1].op == follower->pattern.first_op);
}

/* In a burst the last task itself is there. Returns how many tasks from the guess, or INT64_MAX. */
static int64_t find_last_task(const struct step_follower *follower, const struct job *job,
			      const struct tail_reading *now, uint64_t *time_ns)
{
	size_t guess = VEC_COUNT_UNTIL(job->submissions, time_ns, now->end_ns);

	for (int64_t beyond = now->entries - follower->least; guess && beyond > 0;)
		beyond -= job->submissions.items[--guess].entries;
	for (int64_t tried = 0; tried < follower->pattern.counts.submissions; tried++) {
		int64_t offset = tried % 2 ? -(tried + 1) / 2 : tried / 2;

		if (ends_step(follower, job, guess - 1 + offset)) {
			*time_ns = job->submissions.items[guess - 1 + offset].time_ns;
			return offset;
		}
	}
	return INT64_MAX;
}

/* Counting on from a boundary in the same burst is surer than any reading. */
static bool count_on(const struct step_follower *follower, const struct job *job, uint64_t *time_ns)
{
	size_t last = VEC_COUNT_UNTIL(job->submissions, time_ns, follower->boundary_ns) +
		      follower->pattern.counts.submissions - 1;

	if (!ends_step(follower, job, last))
		return false;
	*time_ns = job->submissions.items[last].time_ns;
	return true;
}

static int count_entries(struct step_follower *follower, const struct job *job,
			 const struct tail_reading *now, uint64_t probed_ns)
{
	const struct tail_reading *last = &follower->before[0];
	int err = 0;

	while (!err && now->entries >= follower->least + follower->pattern.entries) {
		int64_t offset = 0;
		uint64_t time_ns;

		follower->least += follower->pattern.entries;
		time_ns = last->end_ns + (now->end_ns - last->end_ns) *
						 MAX(follower->least - last->entries, 0) /
						 MAX(now->entries - last->entries, 1);
		if (probed_ns < last->start_ns &&
		    !(probed_ns < follower->boundary_ns && count_on(follower, job, &time_ns)))
			offset = find_last_task(follower, job, now, &time_ns);
		follower->is_lost |= offset == INT64_MAX && probed_ns < follower->boundary_ns;
		if (offset != INT64_MAX && llabs(offset) > READING_TASKS)
			follower->least += offset;
		follower->most = follower->least;
		err = cut(follower, time_ns, llabs(offset) <= READING_TASKS);
	}
	return err;
}

/* After a slow reading, the tasks that it counted cannot be told from those sent meanwhile. */
static bool is_blurred(const struct job *job, const struct tail_reading *reading)
{
	return VEC_COUNT_UNTIL(job->submissions, time_ns, reading->end_ns) -
		       VEC_COUNT_UNTIL(job->submissions, time_ns, reading->start_ns) >
	       READING_TASKS;
}

static int take_sweep(struct step_follower *follower, const struct job *job, uint64_t probed_ns)
{
	const struct step_pattern *pattern = &follower->pattern;
	struct tail_reading now = pattern->tails.last;
	int err = take_calls(follower, job, &now);

	follower->is_in_phase &= now.end_ns < follower->before[0].end_ns + LONGEST_PAUSE_NS;
	if (!cuts_at_anchors(pattern) &&
	    (!is_blurred(job, &now) ||
	     now.entries >= follower->least + (LOST_STEPS / 2) * pattern->entries))
		err = err ?: count_entries(follower, job, &now, probed_ns);
	follower->is_lost |= now.entries > follower->most + LOST_STEPS * pattern->entries &&
			     now.end_ns > follower->boundary_ns + LOST_STEPS * pattern->step_ns;
	follower->before[1] = follower->before[0];
	follower->before[0] = now;
	return err;
}

int step_follower_poll(struct step_follower *follower, const struct job *job, uint64_t probed_ns)
{
	struct tails *tails = &follower->pattern.tails;
	int more = step_follower_can_follow(follower);

	while (more > 0) {
		/* Learning has read one sweep past its last step. */
		int err = tails->last.end_ns > follower->before[0].end_ns
				  ? take_sweep(follower, job, probed_ns)
				  : 0;

		more = err ?: tails_advance(tails, job);
	}
	return more;
}

uint16_t step_follower_head(const struct step_follower *follower, const struct job *job,
			    const struct event *sample)
{
	const struct step_pattern *pattern = &follower->pattern;
	uint32_t depth = sample->queue.depth;

	for (size_t i = 0; follower->is_in_phase && depth &&
			   i < MIN(pattern->queues.count, pattern->tails.queues.count);
	     i++) {
		const struct queue_pattern *queue = &pattern->queues.items[i];
		const struct queue_tail *known = &pattern->tails.queues.items[i];
		int64_t length = (int64_t)queue->classes.count, head;
		uint8_t class;

		if (!length || job->queues.items[i].id != sample->queue.queue ||
		    job->queues.items[i].device != sample->queue.device)
			continue;
		head = known->entries + ring_distance(known->tail, sample->queue.tail, depth) -
		       ring_distance(sample->queue.head, sample->queue.tail, depth) - queue->origin;
		class = queue->classes.items[(head % length + length) % length];
		return class == TASK_COLLECTIVE ? QUEUE_AT_COLLECTIVE
		       : class == TASK_WAIT	? QUEUE_AT_WAIT
						: QUEUE_AT_WORK;
	}
	return 0;
}
