#include "analysis/verdict/pauses.h"

#include "analysis/trace/coverage.h"

#define SHORTEST_PAUSE_NS (5 * NS_PER_MS)
/* Longer than this is long, even if every step has such a wait. */
#define LONG_PAUSE_NS NS_PER_S
/* A request takes a while to get through. Longer than both of these, that delay is starvation. */
#define DELIVERY_NS (20 * NS_PER_MS)
#define DELIVERY_SHARE 0.1
#define GUESS_FROM_NS (200 * NS_PER_MS)

/* What the ends of the chains of waits did during one silence. */
struct silence {
	const struct trace *trace;
	struct interval waits; /* from the first wait to the last */
	uint64_t idle_until_ns;
	uint64_t idle_ns, busy_ns, busy_since_idle_ns;
	uint64_t asleep_ns, reply_ns; /* parts of the idle time */
	uint64_t by_channel[CHANNEL_SERVER + 1]; /* likewise */
};

/* A peer is watched only from its first wait on. What it does next is the best guess at before. */
static enum cause guess_cause(const struct trace *trace, const struct path_step *step)
{
	const struct thread *thread = trace->threads.items[step->thread];
	uint64_t since_ns = MAX(thread->watched_ns, step->slice.end_ns);
	struct interval next = { since_ns,
				 MIN(since_ns + GUESS_FROM_NS, trace_held(trace).end_ns) };

	if (step->slice.cause != CAUSE_UNKNOWN || step->slice.channel || !thread->watched ||
	    next.start_ns + SHORTEST_PAUSE_NS > next.end_ns)
		return step->slice.cause;
	return thread_busy_ns(thread, next) * 2 > next.end_ns - next.start_ns ? CAUSE_HOST_CODE
									      : CAUSE_SLEEP;
}

static int take_end(void *context, const struct chain_end *end)
{
	const struct slice *slice = &end->step.slice;
	uint64_t length_ns = slice->end_ns - slice->start_ns;
	struct silence *silence = context;
	enum cause cause = guess_cause(silence->trace, &end->step);
	bool is_idle = slice->channel || cause == CAUSE_SLEEP || cause == CAUSE_UNKNOWN;

	/* Whoever owes a reply is never idle, unless it waits for a request in turn. */
	if (!is_idle || (end->is_reply && end->channel != CHANNEL_SERVER)) {
		silence->busy_since_idle_ns += length_ns;
		return 0;
	}
	silence->busy_ns += silence->busy_since_idle_ns;
	silence->busy_since_idle_ns = 0;
	silence->idle_until_ns = slice->end_ns;
	silence->idle_ns += length_ns;
	silence->asleep_ns += cause == CAUSE_SLEEP ? length_ns : 0;
	silence->reply_ns += end->is_reply ? length_ns : 0;
	silence->by_channel[end->channel] += length_ns;
	return 0;
}

enum reading {
	STARVED,
	EITHER,
	NO_WORK
};

static enum reading judge(const struct findings *findings, const struct silence *silence)
{
	uint64_t idle_ns = silence->idle_ns, tokens = findings->threads.tokens;
	uint64_t served_ns = silence->by_channel[CHANNEL_SERVER];
	bool is_long = idle_ns > MIN(findings->pause_ns, LONG_PAUSE_NS);
	/* Tokens follow each other without such a wait, unless a whole request passed for a step.
	 */
	bool parts_requests =
		(tokens || job_called(findings->job, CALL_REPLAY)) &&
		((findings->usual_step_ns > 0 && (double)idle_ns > 2 * findings->usual_step_ns) ||
		 (is_long && (findings->step_source == STEPS_NONE || !tokens ||
			      tokens >= 2 * findings->steps.count)));

	if (idle_ns < MIN(findings->pause_ns, SHORTEST_PAUSE_NS) || idle_ns <= silence->busy_ns)
		return STARVED;
	if (silence->reply_ns * 2 > idle_ns)
		return EITHER;
	/* A client on another host may be a user, or a driver that is slow at each step. */
	if (served_ns * 2 > idle_ns)
		return is_long || parts_requests || silence->asleep_ns * 2 > idle_ns ? NO_WORK
										     : EITHER;
	if ((served_ns + silence->by_channel[CHANNEL_STREAM]) * 2 > idle_ns && parts_requests)
		return NO_WORK;
	return is_long ? EITHER : STARVED;
}

/* From the first wait to the last moment at which nobody had a request. */
static int find_pause(struct pauses *pauses, struct findings *findings, const path_list *path,
		      struct interval range)
{
	struct silence silence = { .trace = findings->job->trace };
	enum reading reading;
	int err = 0;

	for (size_t i = VEC_COUNT_UNTIL(*path, slice.end_ns, range.start_ns);
	     !err && i < path->count && path->items[i].slice.start_ns < range.end_ns; i++) {
		struct path_step wait = path->items[i];

		wait.slice.start_ns = MAX(wait.slice.start_ns, range.start_ns);
		wait.slice.end_ns = MIN(wait.slice.end_ns, range.end_ns);
		if (!wait.slice.channel || wait.slice.start_ns >= wait.slice.end_ns)
			continue;
		silence.waits = (struct interval){ silence.waits.start_ns ?: wait.slice.start_ns,
						   wait.slice.end_ns };
		err = chain_follow(&pauses->chain, &findings->threads, &wait,
				   slice_awaited(&wait.slice), take_end, &silence);
	}
	reading = err || !silence.idle_ns ? STARVED : judge(findings, &silence);
	if (reading == STARVED)
		return err;
	if ((double)silence.busy_since_idle_ns >
	    MAX(DELIVERY_NS, DELIVERY_SHARE * (double)silence.idle_ns))
		silence.waits.end_ns = silence.idle_until_ns;
	return VEC_PUSH(pauses->list, (struct pause){ silence.waits.start_ns, silence.waits.end_ns,
						      reading == NO_WORK });
}

int pauses_find(struct pauses *pauses, struct findings *findings, const path_list *path,
		struct interval gap)
{
	const struct starvation *starvation = &findings->starvation;
	const struct coverage_gap *blind;

	pauses->list.count = 0;
	if (findings->threads.trains ||
	    gap.end_ns - gap.start_ns < MIN(findings->pause_ns, SHORTEST_PAUSE_NS))
		return 0;
	/* Without the send probe, only tails that stand still show that nothing was sent. */
	blind = coverage_gap_in(findings->job, SOURCE_SENDS, gap);
	if (blind && (!starvation->sweeps ||
		      2 * intervals_cover(&starvation->holes, gap) > gap.end_ns - gap.start_ns))
		gap.end_ns = MAX(blind->start_ns, gap.start_ns);
	return find_pause(pauses, findings, path, gap);
}

void pauses_free(struct pauses *pauses)
{
	VEC_FREE(pauses->list);
	chain_free(&pauses->chain);
}
