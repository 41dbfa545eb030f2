#include "analysis/starvation/sync_proofs.h"

#include "analysis/trace/coverage.h"

/* A polling sync may notice the end this late without the scheduler events showing it. */
#define POLL_SLACK_NS (400 * NS_PER_US)
/* Far fewer than any ring holds. */
#define TASKS_IN_A_FULL_RING 32

static uint64_t last_send_until(const struct job *job, uint64_t time_ns, size_t back)
{
	size_t count = VEC_COUNT_UNTIL(job->submissions, time_ns, time_ns);

	return count > back ? job->submissions.items[count - 1 - back].time_ns : time_ns;
}

/* The sync looked at the device, and saw it busy, no earlier than this. */
static uint64_t last_look(const struct job *job, const struct span *sync)
{
	const struct thread *thread = job->trace->threads.items[sync->thread];
	size_t count = VEC_COUNT_UNTIL(thread->absences, end_ns, sync->end_ns);
	uint64_t look_ns = sync->end_ns, running_ns = POLL_SLACK_NS;

	/* Go back over that much time on the CPU. A long block ends as the work does. */
	while (count && look_ns > sync->start_ns) {
		const struct absence *absence = &thread->absences.items[--count];

		if (absence->end_ns + running_ns < look_ns)
			break;
		running_ns -= look_ns - MIN(look_ns, absence->end_ns);
		look_ns = absence->start_ns;
		if (absence->class == SYSCALL_IOCTL &&
		    absence->ready_ns > look_ns + 10 * POLL_SLACK_NS)
			return absence->ready_ns - 10 * POLL_SLACK_NS;
	}
	return look_ns - MIN(look_ns, running_ns);
}

static int collect_full_rings(const struct job *job, interval_list *busy)
{
	VEC_FOR(thread, job->trace->threads) {
		if ((*thread)->pid != job->pid)
			continue;
		VEC_FOR(retries, (*thread)->spans[SPAN_RING_FULL]) {
			/* The last try succeeded, perhaps after the thread was held up. */
			struct interval proof = {
				last_send_until(job, retries->start_ns,
						job->queues.count > 1 ? 0 : TASKS_IN_A_FULL_RING),
				MAX(retries->start_ns, last_look(job, retries))
			};

			if (VEC_PUSH(*busy, proof))
				return -ENOMEM;
		}
	}
	return 0;
}

int prove_busy_from_waits(const struct job *job, evidence_list *layer)
{
	interval_list busy = { 0 };
	int err;

	/* Without scheduler events a long sync may just have been kept off the CPU. */
	if (coverage_gap_in(job, SOURCE_SCHEDULER, ALL_TIME))
		return 0;
	err = collect_full_rings(job, &busy);
	VEC_FOR(call, job->calls) {
		uint64_t look_ns = call_is_sync(call->code) ? last_look(job, call) : 0;

		if (!err && look_ns > call->start_ns)
			err = VEC_PUSH(busy,
				       (struct interval){ last_send_until(job, call->start_ns, 0),
							  look_ns });
	}
	intervals_merge(&busy);
	VEC_FOR(proof, busy) {
		if (!err)
			err = VEC_PUSH(*layer, (struct evidence){ .start_ns = proof->start_ns,
								  .end_ns = proof->end_ns });
	}
	VEC_FREE(busy);
	return err;
}

/*
 * A stream's handle does not say which queue it is. With one queue in use it is the handle on
 * which the job waits longest, if it ever really waits there or syncs no other.
 */
static int find_only_stream(const struct job *job, uint64_t *stream, bool *found)
{
	struct map waits = { 0 };
	uint64_t longest_ns = 0;
	size_t fed = 0;

	VEC_FOR(queue, job->queues)
		fed += queue->fed;
	*found = false;
	VEC_FOR(call, job->calls) {
		uint64_t *waited_ns;

		if (fed != 1 || call->code != CALL_STREAM_SYNC)
			continue;
		waited_ns = map_insert(&waits, call->arguments[0]);
		if (!waited_ns) {
			map_free(&waits);
			return -ENOMEM;
		}
		*waited_ns += call->end_ns - call->start_ns;
		if (*waited_ns > longest_ns) {
			longest_ns = *waited_ns;
			*stream = call->arguments[0];
			*found = true;
		}
	}
	map_free(&waits);
	return 0;
}

/* Work that another thread sent meanwhile is not waited for. */
static bool sent_beside(const struct job *job, const struct span *sync, size_t next)
{
	for (; next && job->submissions.items[next - 1].time_ns > sync->start_ns; next--) {
		if (job->submissions.items[next - 1].thread != sync->thread)
			return true;
	}
	return false;
}

int prove_idle_from_syncs(const struct job *job, evidence_list *layer)
{
	uint64_t stream = 0;
	bool has_stream;
	int err = find_only_stream(job, &stream, &has_stream);

	/* A device sync covers one device. */
	if (job->host_devices.count > 1)
		return err;
	VEC_FOR(call, job->calls) {
		bool drains = call->code == CALL_DEVICE_SYNC ||
			      (call->code == CALL_STREAM_SYNC && has_stream &&
			       call->arguments[0] == stream);
		size_t next;

		if (err || !drains || call->open || call->result)
			continue;
		next = VEC_COUNT_UNTIL(job->submissions, time_ns, call->end_ns);
		if (!sent_beside(job, call, next))
			err = LAYER_ADD(
				*layer,
				(struct evidence){
					.start_ns = call->end_ns,
					.end_ns = next < job->submissions.count
							  ? job->submissions.items[next].time_ns
							  : trace_held(job->trace).end_ns,
					.idle = 1 });
	}
	return err;
}
