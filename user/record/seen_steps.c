#include "user/record/seen_steps.h"

#include <inttypes.h>

#include "analysis/device/borrowed.h"
#include "analysis/verdict/analyser.h"
#include "hal/live/clock.h"

#define BATCH_NS (3 * NS_PER_S)
/* A pause is known by the steps around it. */
#define CONTEXT_NS NS_PER_S
/* However short the cycles are, measuring them takes a fiftieth of a CPU at most. */
#define REST_FACTOR 50

static const struct kept_step *first_waiting(const struct seen_steps *seen)
{
	return &seen->recent.items[seen->recent.count - seen->waiting];
}

static bool is_forgotten(const struct job *job, uint64_t time_ns)
{
	return MAX(time_ns, job->attached_ns) < job->trace->first_ns;
}

int seen_steps_add(struct seen_steps *seen, struct kept_step step)
{
	seen->last_end_ns = step.end_ns;
	if (VEC_PUSH(seen->recent, step))
		return -ENOMEM;
	seen->waiting++;
	return 0;
}

bool seen_steps_are_due(const struct seen_steps *seen, uint64_t now_ns, bool is_awaited)
{
	return (is_awaited && now_ns >= seen->rests_until_ns) ||
	       (seen->waiting && now_ns >= first_waiting(seen)->end_ns + BATCH_NS);
}

static int measure(struct seen_steps *seen, struct job *job)
{
	uint64_t from_ns = first_waiting(seen)->start_ns;
	struct findings *findings = NULL;
	int err = 0;

	VEC_FOR(step, seen->recent) {
		if (!err && !is_forgotten(job, step->start_ns))
			err = VEC_PUSH(job->kept_steps, *step);
	}
	if (!err)
		err = findings_make(job, &(struct findings_options){ 0 }, &findings);
	job->kept_steps.count = 0;
	if (err)
		return err;
	SPOOL_FOR(step, findings->steps) {
		/* Without the queues there is little but bounds, and these totals have none. */
		if (step->start_ns < from_ns || findings->basis < BASIS_QUEUE)
			continue;
		seen->count++;
		seen->active_ns += step_active_ns(step);
		seen->starved_ns += (uint64_t)step->starved_ns;
	}
	findings_free(findings);
	return 0;
}

static void store_total(const struct seen_steps *seen, struct journal *journal, uint32_t pid,
			const char *name, uint64_t total)
{
	/* An empty text takes back what was stored before. */
	if (seen->is_partial)
		journal_property(journal, pid, name, "%s", "");
	else
		journal_property(journal, pid, name, "%" PRIu64, total);
}

int seen_steps_store(struct seen_steps *seen, struct job *job, struct journal *journal)
{
	uint64_t began_ns = monotonic_ns();
	int err;

	if (!seen->waiting)
		return 0;
	seen->is_partial |= is_forgotten(job, first_waiting(seen)->start_ns);
	err = seen->is_partial ? 0 : measure(seen, job);
	seen->waiting = 0;
	seen->rests_until_ns = began_ns + (monotonic_ns() - began_ns) * REST_FACTOR;
	VEC_DROP_FRONT(seen->recent, VEC_COUNT_UNTIL(seen->recent, end_ns, job->trace->first_ns));
	if (err || !seen->count)
		return err;
	store_total(seen, journal, job->pid, PROPERTY_SEEN_STEPS, seen->count);
	store_total(seen, journal, job->pid, PROPERTY_SEEN_NS, seen->active_ns);
	store_total(seen, journal, job->pid, PROPERTY_SEEN_STARVED_NS, seen->starved_ns);
	return journal->err;
}

uint64_t seen_steps_need_from(const struct seen_steps *seen, const struct job *job,
			      uint64_t working_since_ns)
{
	uint64_t from_ns = working_since_ns ? seen->last_end_ns ?: working_since_ns : 0;

	if (seen->waiting)
		from_ns = first_waiting(seen)->start_ns;
	if (seen->is_partial || !from_ns || is_forgotten(job, from_ns))
		return UINT64_MAX;
	return from_ns - MIN(from_ns, CONTEXT_NS);
}

int seen_steps_lend(const struct job *job, struct event_sink out)
{
	interval_list all = { &ALL_TIME, 1, 1 };
	struct starvation starvation = { 0 };
	struct heads heads;
	int err = heads_prepare(&heads, job, &all, ALL_TIME, 0)
			  ?: starvation_measure(job, ALL_TIME, &heads, &starvation)
			  ?: kinds_lend(&heads, out);

	for (unsigned bin = 0; !err && odds_sample_count(&starvation.odds) && bin < AGE_BINS;
	     bin++) {
		struct event event = { .pid = job->pid };

		starvation_odds_event(&starvation.odds, bin, &event);
		err = sink_take(out, &event, NULL);
	}
	starvation_free(&starvation);
	heads_free(&heads);
	return err;
}

void seen_steps_free(struct seen_steps *seen)
{
	VEC_FREE(seen->recent);
}
