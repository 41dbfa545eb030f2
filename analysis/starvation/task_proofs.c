/* Starvation from the task log. Where the log does not tell, the other evidence stays. */
#include "analysis/starvation/device_evidence.h"

/* A task that starts later than this after its send and its turn was held up by something else. */
#define DELIVERY_NS (200 * NS_PER_US)
/* The log is named as the source if it settles this much of the job's time. */
#define MOST_OF_THE_TIME 0.9

struct timing {
	const struct job *job;
	interval_list busy, unsure;
	uint64_t *start_of; /* by submission; 0 where it was not timed */
};

static int add_timed(struct timing *timing, const struct task_times *times)
{
	const struct job *job = timing->job;
	uint64_t *ended_ns = calloc(job->queues.count, sizeof(*ended_ns));
	int err = ended_ns ? 0 : -ENOMEM;

	for (size_t i = 0; !err && i < times->tasks.count; i++) {
		const struct timed_task *task = &times->tasks.items[i];
		const struct submission *sent = &job->submissions.items[task->submission];
		uint64_t turn_ns = ended_ns[sent->queue], due_ns = MAX(turn_ns, sent->time_ns);
		struct interval busy = { task->start_ns, task->end_ns };

		timing->start_of[task->submission] = task->start_ns;
		ended_ns[sent->queue] = task->end_ns;
		if (task->start_ns > due_ns + DELIVERY_NS)
			err = VEC_PUSH(timing->unsure, (struct interval){ due_ns, task->start_ns });
		else if (sent->time_ns < turn_ns)
			busy.start_ns = MIN(turn_ns, task->start_ns);
		err = err ?: VEC_PUSH(timing->busy, busy);
	}
	free(ended_ns);
	return err;
}

/* A task that the log lacks is over, at the latest, when the next of its queue starts. */
static int add_untimed(struct timing *timing)
{
	const struct job *job = timing->job;
	uint64_t *next_ns = calloc(job->queues.count, sizeof(*next_ns));
	int err = next_ns ? 0 : -ENOMEM;

	for (size_t i = job->submissions.count; !err && i--;) {
		const struct submission *sent = &job->submissions.items[i];

		if (timing->start_of[i])
			next_ns[sent->queue] = timing->start_of[i];
		else
			err = VEC_PUSH(timing->unsure,
				       (struct interval){ sent->time_ns,
							  next_ns[sent->queue] ?: UINT64_MAX });
	}
	free(next_ns);
	return err;
}

/* Tasks whose sends were not seen, such as those from before the recording. */
static int add_unsent(struct timing *timing, const struct device *device)
{
	struct map streams = { 0 };
	int err = 0;

	VEC_FOR(queue, timing->job->queues) {
		if (!err && queue->stream >= 0)
			err = map_set(&streams, device_stream_id(device, queue->stream), 1);
	}
	VEC_FOR(task, device->tasks) {
		struct interval extent = { task->start_ns, task->end_ns };

		if (err || (task->stream >= 0 && !map_find(&streams, task->stream)))
			continue;
		/* Without a stream id it may be another job's. */
		err = task->is_cut || task->stream < 0 ? VEC_PUSH(timing->unsure, extent)
						       : VEC_PUSH(timing->busy, extent);
	}
	map_free(&streams);
	return err;
}

static int prove(evidence_list *layer, struct interval extent, float idle)
{
	return LAYER_ADD(*layer, (struct evidence){ .start_ns = extent.start_ns,
						    .end_ns = extent.end_ns,
						    .idle = idle });
}

/* Idle is whatever lies in the window and is neither busy nor unsure. */
static int make_proofs(const struct timing *timing, struct interval window, evidence_list *proofs)
{
	evidence_list busy = { 0 };
	int err = 0;

	VEC_FOR(unsure, timing->unsure) {
		if (!err && window.start_ns < MIN(unsure->start_ns, window.end_ns))
			err = prove(proofs,
				    (struct interval){ window.start_ns,
						       MIN(unsure->start_ns, window.end_ns) },
				    1);
		window.start_ns = MAX(window.start_ns, unsure->end_ns);
	}
	if (!err && window.start_ns < window.end_ns)
		err = prove(proofs, window, 1);
	VEC_FOR(extent, timing->busy)
		err = err ?: prove(&busy, *extent, 0);
	err = err ?: LAYER_PAINT(*proofs, busy);
	VEC_FREE(busy);
	return err;
}

static bool settles_most(const struct job *job, const evidence_list *proofs)
{
	const struct submission *sent = job->submissions.items;
	uint64_t all_ns = 0, settled_ns = 0;

	/* With a schedule only the kept steps count. */
	for (size_t i = 0; i < MAX(job->kept_steps.count, 1); i++) {
		struct interval range = { sent->time_ns, sent[job->submissions.count - 1].time_ns };

		if (job->kept_steps.count)
			range = (struct interval){ job->kept_steps.items[i].start_ns,
						   job->kept_steps.items[i].end_ns };
		all_ns += range.end_ns - range.start_ns;
		for (size_t at = VEC_COUNT_UNTIL(*proofs, end_ns, range.start_ns);
		     at < proofs->count && proofs->items[at].start_ns < range.end_ns; at++)
			settled_ns += overlap_ns(proofs->items[at].start_ns,
						 proofs->items[at].end_ns, range);
	}
	return (double)settled_ns >= MOST_OF_THE_TIME * (double)all_ns;
}

/* Only with samples of the queues are there odds for the time that all evidence leaves open. */
static int close_open_time(struct starvation *starvation)
{
	evidence_list all = { 0 };
	int err = VEC_PUSH(all, (struct evidence){ .end_ns = UINT64_MAX, .kind = EVIDENCE_COARSE });

	err = err ?: LAYER_PAINT(all, starvation->evidence);
	VEC_FREE(starvation->evidence);
	starvation->evidence = all;
	return err;
}

/* Without samples of the queues, nothing else tells of it: collectives that no kernel overlaps. */
static int find_communication_waits(const struct task_times *times, struct starvation *starvation)
{
	const interval_list *computing = &times->computing;
	interval_list *waits = &starvation->communication;
	int err = 0;

	VEC_FOR(collective, times->communication) {
		struct interval rest = *collective;

		for (size_t i = VEC_COUNT_UNTIL(*computing, end_ns, rest.start_ns);
		     i < computing->count && computing->items[i].start_ns < rest.end_ns; i++) {
			struct interval before = { rest.start_ns, computing->items[i].start_ns };

			err = err ?: intervals_add(waits, before);
			rest.start_ns = computing->items[i].end_ns;
		}
		err = err ?: intervals_add(waits, rest);
	}
	return err;
}

static int use_proofs(const struct job *job, const struct task_times *times, evidence_list *proofs,
		      struct starvation *starvation)
{
	int err = starvation->sweeps ? 0 : find_communication_waits(times, starvation);

	if (!err && settles_most(job, proofs)) {
		starvation->basis = BASIS_TASK_LOG;
		err = starvation->sweeps ? 0 : close_open_time(starvation);
	}
	return err ?: LAYER_PAINT(starvation->evidence, *proofs);
}

int starvation_from_task_log(const struct job *job, const struct device *device,
			     const struct task_times *times, struct starvation *starvation)
{
	struct timing timing = { job,
				 .start_of = calloc(job->submissions.count, sizeof(uint64_t)) };
	evidence_list proofs = { 0 };
	int err = timing.start_of ? add_timed(&timing, times) : -ENOMEM;

	err = err ?: add_untimed(&timing);
	err = err ?: add_unsent(&timing, device);
	intervals_merge(&timing.busy);
	intervals_merge(&timing.unsure);
	err = err ?: make_proofs(&timing, times->window, &proofs);
	err = err ?: use_proofs(job, times, &proofs, starvation);
	free(timing.start_of);
	VEC_FREE(timing.busy);
	VEC_FREE(timing.unsure);
	VEC_FREE(proofs);
	return err;
}
