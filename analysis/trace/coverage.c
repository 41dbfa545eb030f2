#include "analysis/trace/coverage.h"

int coverage_gaps(const struct job *job, unsigned sources, interval_list *out)
{
	VEC_FOR(gap, job->coverage_gaps) {
		if (gap->source & sources &&
		    VEC_PUSH(*out, (struct interval){ gap->start_ns, gap->end_ns }))
			return -ENOMEM;
	}
	intervals_merge(out);
	return 0;
}

const struct coverage_gap *coverage_gap_in(const struct job *job, unsigned sources,
					   struct interval range)
{
	VEC_FOR(gap, job->coverage_gaps) {
		if (gap->source & sources && overlap_ns(gap->start_ns, gap->end_ns, range))
			return gap;
	}
	return NULL;
}

enum event_source source_of_call(uint32_t id)
{
	if (id >= CALL_USER || id == CALL_STEP_PROBE)
		return SOURCE_USER_PROBES;
	if (id == CALL_RANGE)
		return SOURCE_MARKS;
	return call_is_sync(id) ? SOURCE_SYNCS : SOURCE_CALLS;
}

int coverage_change(struct job *job, unsigned sources, enum coverage_reason reason,
		    uint64_t since_ns)
{
	unsigned off = 0;

	VEC_FOR(gap, job->coverage_gaps) {
		if (gap->end_ns != UINT64_MAX || !(gap->source & sources))
			continue;
		off |= gap->source;
		if (reason == COVERAGE_OBSERVED)
			gap->end_ns = MAX(gap->start_ns, since_ns);
	}
	for (sources &= reason == COVERAGE_OBSERVED ? 0 : ~off; sources; sources &= sources - 1) {
		if (VEC_PUSH(job->coverage_gaps,
			     (struct coverage_gap){ since_ns, UINT64_MAX, sources & -sources,
						    reason }))
			return -ENOMEM;
	}
	return 0;
}

int coverage_take_options(struct job *job)
{
	unsigned off = (trace_property(job->trace, PROPERTY_NO_SCHEDULER) ? SOURCE_SCHEDULER : 0) |
		       (trace_property(job->trace, PROPERTY_NO_NPU) ? SOURCE_QUEUES : 0);

	return coverage_change(job, off, COVERAGE_NOT_ASKED, 0);
}

/* Captures without EVENT_COVERAGE tell only of the send probe, which is the last to be shed. */
int coverage_take_property(struct job *job, const struct event *event)
{
	int64_t since_ns;

	if (strcmp(trace_text(job->trace, event->property.name), "no_send_probe") != 0)
		return 0;
	since_ns = property_number(trace_text(job->trace, event->property.text), 0);
	return since_ns > 0 ? coverage_change(job, SOURCE_SENDS, COVERAGE_SHED, since_ns)
			    : coverage_change(job, SOURCE_SENDS, COVERAGE_UNAVAILABLE, 0);
}
