#include "analysis/verdict/gains.h"

#include <math.h>
#include <pthread.h>

#include "analysis/trace/coverage.h"
#include "analysis/verdict/moments.h"

/* Many times the deepest ring, as the lead over the device is lost at each end of a batch. */
#define BATCH_ITEMS 32768UL
#define REPLAYED_LINES 12
#define UNLIKE_SHARE 0.3
/* A sync that is back this soon, with the device still at work, was for work that had ended. */
#define NO_WAIT_NS (30 * NS_PER_US)

struct gains_batch {
	struct replay replay;
	uint32_t causes; /* a bit for each */
	uint32_t lines[REPLAYED_LINES]; /* their numbers, then 0 */
	double by_cause[CAUSES], by_line[REPLAYED_LINES];
	int err;
	pthread_t thread;
	bool has_thread;
};

static uint64_t line_key(const struct findings *findings, enum cause cause, uint32_t stack)
{
	return hash_mix(hash_mix(0, cause), stack_line_key(&findings->job->trace->stacks, stack));
}

static int weigh_line(struct findings *findings, enum cause cause, uint32_t stack, double ns,
		      uint32_t *out)
{
	struct gains *gains = &findings->gains;
	uint64_t *number;

	*out = 0;
	if (!stack || !stack_line(&findings->job->trace->stacks, stack))
		return 0;
	number = map_insert(&gains->line_numbers, line_key(findings, cause, stack));
	if (!number || (!*number && VEC_PUSH(gains->by_line, (struct line_gain){ 0 })))
		return -ENOMEM;
	*out = *number = *number ?: gains->by_line.count;
	gains->by_line.items[*out - 1].weight_ns += ns;
	return 0;
}

static void choose_heaviest_lines(struct gains *gains, uint32_t lines[REPLAYED_LINES])
{
	for (int i = 0; i < REPLAYED_LINES; i++) {
		struct line_gain *heaviest = NULL;

		VEC_FOR(line, gains->by_line) {
			if (line->weight_ns > (heaviest ? heaviest->weight_ns : 0))
				heaviest = line;
		}
		if (!heaviest)
			return;
		lines[i] = 1 + (heaviest - gains->by_line.items);
		heaviest->was_replayed = true;
		heaviest->weight_ns = 0;
	}
	VEC_FOR(line, gains->by_line)
		line->weight_ns = 0;
}

static void *run_batch(void *context)
{
	struct gains_batch *batch = context;
	double whole_ns;

	batch->err = replay_prepare(&batch->replay);
	if (batch->err)
		return NULL;
	/* Against the replay of all of it, so that what the model gets wrong cancels out. */
	whole_ns = replay_run(&batch->replay, REPLAY_ALL, 0);
	for (int cause = 0; cause < CAUSE_DEVICE_WAIT; cause++) {
		if (batch->causes >> cause & 1)
			batch->by_cause[cause] = whole_ns - replay_run(&batch->replay, cause, 0);
	}
	for (int i = 0; i < REPLAYED_LINES && batch->lines[i]; i++)
		batch->by_line[i] =
			whole_ns - replay_run(&batch->replay, REPLAY_ALL, batch->lines[i]);
	return NULL;
}

static int collect_batch(struct gains *gains)
{
	struct gains_batch *batch = gains->earlier;
	int err;

	if (!batch)
		return 0;
	if (batch->has_thread)
		pthread_join(batch->thread, NULL);
	for (int cause = 0; cause < CAUSES; cause++)
		gains->by_cause[cause] += batch->by_cause[cause];
	for (int i = 0; i < REPLAYED_LINES && batch->lines[i]; i++)
		gains->by_line.items[batch->lines[i] - 1].ns += batch->by_line[i];
	err = batch->err;
	*batch = (struct gains_batch){ .replay = batch->replay };
	return err;
}

/* A batch is replayed up to 30 times, so a long one gets a thread while the next is gathered. */
static int replay_batch(struct gains *gains)
{
	struct gains_batch *batch;
	struct replay spare;

	if (!gains->replay.items.count)
		return 0;
	if (collect_batch(gains) || !(gains->earlier = gains->earlier ?: calloc(1, sizeof(*batch))))
		return -ENOMEM;
	batch = gains->earlier;
	spare = batch->replay;
	batch->replay = gains->replay;
	batch->causes = gains->causes;
	choose_heaviest_lines(gains, batch->lines);
	gains->replay = spare;
	gains->replayed_ns += (double)(gains->extent.end_ns - gains->extent.start_ns);
	gains->replay.items.count = gains->causes = 0;
	batch->has_thread = batch->replay.items.count >= BATCH_ITEMS &&
			    pthread_create(&batch->thread, NULL, run_batch, batch) == 0;
	if (!batch->has_thread)
		run_batch(batch);
	return 0;
}

static bool is_sync(const struct slice *slice)
{
	return slice->cause == CAUSE_DEVICE_WAIT &&
	       (slice->subject_type == SUBJECT_CALL ? call_is_sync(slice->subject)
						    : slice->subject_type == SUBJECT_IOCTL);
}

/* A polling sync yields its CPU, and that is still time spent waiting in it. */
static bool continues_wait(const struct replay_item *last, const struct slice *slice)
{
	return last && last->waits && !last->sends &&
	       (slice->cause == CAUSE_PREEMPTED || slice->cause == CAUSE_INTERRUPTS);
}

static int describe(struct findings *findings, const struct moment *moment,
		    const struct replay_item *last, struct replay_item *item)
{
	const struct slice *slice = &moment->path.slice;
	double length_ns = (double)(slice->end_ns - slice->start_ns) - moment->own_ns;
	uint32_t stack = moment_place(findings, moment).stack;
	bool is_idle = moment->starved_ns * 2 > length_ns;
	int err = 0;

	*item = (struct replay_item){
		.done_ns = (last ? last->done_ns : 0) + MAX(length_ns - moment->starved_ns, 0),
		.host_ns = (float)length_ns,
		.cause = slice->cause,
		.sends = moment->next && moment->next->time_ns == slice->end_ns,
		.finds_idle = is_idle || findings->gains.has_drained,
	};
	if (continues_wait(last, slice) && !is_idle) {
		item->waits = true;
		item->host_ns = (float)moment->starved_ns;
		item->cause = last->cause;
		item->line = last->line;
		return 0;
	}
	if (slice->cause == CAUSE_DEVICE_WAIT) {
		item->waits = is_idle || length_ns >= NO_WAIT_NS || (last && last->waits);
		item->host_ns = (float)(item->waits ? moment->starved_ns : length_ns);
		item->cause = is_sync(slice) ? CAUSE_SYNC : CAUSE_DEVICE_WAIT;
	} else if (slice->cause == CAUSE_SYNC) {
		/* The launches that refill the queue would be needed without the sync too. */
		err = weigh_line(findings, CAUSE_SYNC, stack, moment->starved_ns, &item->line);
		item->cause = CAUSE_HOST_CODE;
		stack = moment_running_stack(moment)
				?: backward_caller(&findings->threads, &moment->path).stack;
	}
	return err ?: weigh_line(findings, item->cause, stack, item->host_ns, &item->line);
}

int gains_add(struct findings *findings, const struct moment *moment)
{
	const struct slice *slice = &moment->path.slice;
	struct interval span = { slice->start_ns, slice->end_ns };
	struct gains *gains = &findings->gains;
	size_t count = gains->replay.items.count;
	struct replay_item item;

	if (slice->cause == CAUSE_NO_WORK || coverage_gap_in(findings->job, SOURCE_SENDS, span))
		return 0;
	if ((span.start_ns != gains->extent.end_ns || count >= 2 * BATCH_ITEMS ||
	     (count >= BATCH_ITEMS && gains->has_drained && !is_sync(slice))) &&
	    replay_batch(gains))
		return -ENOMEM;
	gains->extent = (struct interval){ gains->replay.items.count ? gains->extent.start_ns
								     : span.start_ns,
					   span.end_ns };
	if (describe(findings, moment, VEC_LAST(gains->replay.items), &item))
		return -ENOMEM;
	gains->causes |= 1U << item.cause;
	gains->starved_ns[starved_cause(slice->cause)] += moment->starved_ns;
	gains->has_drained = !item.sends && (gains->has_drained ||
					     (is_sync(slice) && slice->subject != CALL_EVENT_SYNC));
	return VEC_PUSH(gains->replay.items, item);
}

static int free_batches(struct gains *gains)
{
	int err = collect_batch(gains);

	if (gains->earlier)
		replay_free(&gains->earlier->replay);
	free(gains->earlier);
	gains->earlier = NULL;
	replay_free(&gains->replay);
	return err;
}

int gains_finish(struct gains *gains)
{
	return replay_batch(gains) ?: free_batches(gains);
}

void gains_free(struct gains *gains)
{
	free_batches(gains);
	VEC_FREE(gains->by_line);
	map_free(&gains->line_numbers);
}

/* Bursts are of whole steps, and so speak for the steps between them. */
static bool was_replayed_enough(const struct findings *findings)
{
	double replayed_ns = findings->gains.replayed_ns;

	return replayed_ns * 2 > (double)findings->active_ns ||
	       (findings->light_steps && replayed_ns > 2 * findings->mean_step_ns);
}

/* Unless what starved the job was not in them. */
static bool was_in_bursts(const struct findings *findings, enum cause cause)
{
	const struct gains *gains = &findings->gains;

	VEC_FOR(total, findings->causes) {
		double share = (double)total->ns / (double)findings->active_ns;
		double replayed = gains->starved_ns[cause] / gains->replayed_ns;

		if (total->cause == cause && findings->light_steps)
			return fabs(replayed - share) <= share * UNLIKE_SHARE;
	}
	return true;
}

double findings_gain_share(const struct findings *findings, enum cause cause, uint32_t stack)
{
	const struct gains *gains = &findings->gains;
	uint64_t number =
		stack ? map_get(&gains->line_numbers, line_key(findings, cause, stack)) : 0;
	const struct line_gain *line = number ? &gains->by_line.items[number - 1] : NULL;

	/* Coarser evidence does not tell when the device worked, and a job that has stopped has no
	 * pace. */
	if (findings->basis < BASIS_QUEUE || findings->state > PROGRESS_STALLED ||
	    !was_replayed_enough(findings) || cause == CAUSE_UNKNOWN || cause == CAUSE_PROFILER ||
	    cause == CAUSE_FORWARDER || !was_in_bursts(findings, cause) ||
	    (stack && !(line && line->was_replayed)))
		return NAN;
	return MAX(line ? line->ns : gains->by_cause[cause], 0) / gains->replayed_ns;
}

double findings_gain_ns(const struct findings *findings, enum cause cause, uint32_t stack)
{
	return findings->step_source == STEPS_NONE
		       ? NAN
		       : findings_gain_share(findings, cause, stack) * findings->mean_step_ns;
}
