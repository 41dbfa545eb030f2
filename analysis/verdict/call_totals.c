#include "analysis/verdict/call_totals.h"

#include <stdio.h>

/* A feeder that the device holds back spends most of its time in the call. */
#define FEEDER_BLOCKS_NS NS_PER_MS

/*
 * After a replay, vLLM sends updates and signals on another stream, and the graph waits for each.
 * The device may idle meanwhile, but no queue is empty.
 */
static void add_replay(struct findings *findings, const struct span *call)
{
	const struct job *job = findings->job;
	struct interval after = { call->end_ns,
				  call < VEC_LAST(job->calls) ? call[1].start_ns - 1 : UINT64_MAX };
	const struct submission *first = NULL;
	uint64_t last_ns = 0;

	VEC_FOR_WITHIN(sent, job->submissions, time_ns, after) {
		first = first ?: sent;
		if (sent->class == TASK_SIGNAL && sent->queue != first->queue)
			last_ns = sent->time_ns;
	}
	findings->replays++;
	if (last_ns)
		findings->graph_update_ns += intervals_cover(
			&findings->covered, (struct interval){ call->end_ns, last_ns });
}

static void add_feed(struct findings *findings, const struct span *call)
{
	if (!intervals_cover(&findings->covered,
			     (struct interval){ call->end_ns - 1, call->end_ns }))
		return;
	findings->feeds.count++;
	findings->feeds.blocked += call->end_ns - call->start_ns >= FEEDER_BLOCKS_NS;
	findings->feeds.ns += call->end_ns - call->start_ns;
}

static void add_probed(struct findings *findings, const struct span *call)
{
	struct probe_total *total = &findings->probes[call->code - CALL_USER];

	if (!intervals_cover(&findings->covered, (struct interval){ call->start_ns, call->end_ns }))
		return;
	total->count++;
	total->total_ns += call->end_ns - call->start_ns;
	total->longest_ns = MAX(total->longest_ns, call->end_ns - call->start_ns);
}

void findings_add_calls(struct findings *findings, struct interval window)
{
	char property[32];

	for (int i = 0; i < USER_PROBES; i++) {
		snprintf(property, sizeof(property), PROPERTY_PROBE_PREFIX "%d", i);
		findings->probes[i].name = trace_property(findings->job->trace, property);
	}
	VEC_FOR_WITHIN(call, findings->job->calls, end_ns, window) {
		if (call->code == CALL_REPLAY)
			add_replay(findings, call);
		else if (call->code == CALL_FEED)
			add_feed(findings, call);
		else if (call->code - CALL_USER < USER_PROBES)
			add_probed(findings, call);
	}
}
