#include "analysis/starvation/blind.h"

#include "analysis/trace/coverage.h"
#include "hal/abi/symbols.h"

/* The sampler holds a CPU for a while before and after its read, too. */
#define LONGEST_DELAY_IN_READS 2

int blind_time_begin(struct blind_time *blind, const struct job *job)
{
	*blind = (struct blind_time){ .job = job };
	VEC_FOR(item, job->trace->threads) {
		const struct thread *thread = *item;
		const char *name = thread_name(job->trace, thread->index);

		if (thread->pid == job->pid &&
		    (thread->tid == job->pid || thread->submits || thread->syncs ||
		     is_consumer_thread(name) || is_backward_thread(name)) &&
		    VEC_PUSH(blind->launchers, thread))
			return -ENOMEM;
	}
	return 0;
}

/* The read's work may be done by any task, so every stranger counts. */
static bool was_held_up(const struct trace *trace, const struct thread *thread,
			struct interval read)
{
	for (size_t i = VEC_COUNT_UNTIL(thread->absences, end_ns, read.start_ns);
	     i < thread->absences.count && thread->absences.items[i].ready_ns < read.end_ns; i++) {
		uint32_t rival = thread->absences.items[i].rival;

		if (rival && trace->threads.items[rival]->pid != thread->pid)
			return true;
	}
	return false;
}

/*
 * The queue may have run dry just because the read delayed the next task. That is likely if it held
 * up a consumer, which wants a CPU only when it has one to send.
 */
static void doubt_emptiness(const struct blind_time *blind, struct interval read,
			    struct evidence *evidence)
{
	const struct trace *trace = blind->job->trace;

	if (coverage_gap_in(blind->job, SOURCE_SCHEDULER, read) ||
	    intervals_cover(&trace->losses, read))
		evidence->below = UINT8_MAX;
	VEC_FOR(thread, blind->launchers) {
		if (!was_held_up(trace, *thread, read))
			continue;
		evidence->below = UINT8_MAX;
		if (is_consumer_thread(thread_name(trace, (*thread)->index)))
			evidence->above = UINT8_MAX;
	}
}

int blind_time_add(struct blind_time *blind, const struct sweep *previous,
		   const struct sweep *sweep, struct interval cell)
{
	bool is_still = previous->state == sweep->state && !sweep->tail_moved;
	uint64_t cell_ns = cell.end_ns - cell.start_ns;
	struct evidence own = { cell.start_ns, cell.end_ns, sweep->state == SWEEP_EMPTY,
				.kind = is_still ? EVIDENCE_PROOF : EVIDENCE_SAMPLED };
	struct evidence before = { cell.start_ns, cell.start_ns + cell_ns / 2,
				   previous->state == SWEEP_EMPTY, .kind = EVIDENCE_SAMPLED };

	if (blind->last.end_ns == cell.start_ns) {
		before.below = blind->last.below;
		before.above = blind->last.above;
	}
	if (sweep->state == SWEEP_EMPTY && sweep->entries_seen)
		doubt_emptiness(blind, (struct interval){ sweep->start_ns, sweep->end_ns }, &own);
	blind->hidden_ns +=
		(double)MIN(cell_ns, (sweep->end_ns - sweep->start_ns) * sweep->entries_seen);
	blind->last = own;
	if (previous->state == sweep->state || previous->end_ns != cell.start_ns)
		return LAYER_ADD(blind->layer, own);
	own.start_ns = before.end_ns;
	return LAYER_ADD(blind->layer, before) ?: LAYER_ADD(blind->layer, own);
}

/* A delay hides no more than its own length of each task. Half of what it may have is expected. */
void blind_time_end(struct blind_time *blind)
{
	double doubted_ns = 0, share;

	VEC_FOR(evidence, blind->layer)
		doubted_ns += evidence->below ? (double)(evidence->end_ns - evidence->start_ns) : 0;
	share = MIN(1, LONGEST_DELAY_IN_READS * blind->hidden_ns / MAX(doubted_ns, 1));
	VEC_FOR(evidence, blind->layer) {
		evidence->above = (uint8_t)(evidence->above * share / 2);
		evidence->below = (uint8_t)(evidence->below * share) - evidence->above;
		evidence->idle -= (float)evidence->above / UINT8_MAX;
	}
}

void blind_time_free(struct blind_time *blind)
{
	VEC_FREE(blind->layer);
	VEC_FREE(blind->launchers);
}
