#include "analysis/trace/coverage.h"

int coverage_gaps(const struct job *job, unsigned sources, interval_list *out)
{
	for (; sources; sources &= sources - 1) {
		VEC_FOR(gap, job->coverage_gaps[__builtin_ctz(sources)]) {
			if (VEC_PUSH(*out, (struct interval){ gap->start_ns, gap->end_ns }))
				return -ENOMEM;
		}
	}
	intervals_merge(out);
	return 0;
}

bool coverage_is_rationed(const struct job *job, unsigned sources, struct interval range)
{
	const struct coverage_gap *gap;

	for (; sources; sources &= sources - 1) {
		for (struct interval rest = range;
		     rest.start_ns < rest.end_ns &&
		     (gap = coverage_gap_in(job, sources & -sources, rest));
		     rest.start_ns = gap->end_ns) {
			if (gap->reason == COVERAGE_RATIONED)
				return true;
		}
	}
	return false;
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
	for (sources &= (1U << EVENT_SOURCES) - 1; sources; sources &= sources - 1) {
		coverage_gap_list *gaps = &job->coverage_gaps[__builtin_ctz(sources)];
		struct coverage_gap *last = VEC_LAST(*gaps);
		bool is_off = last && last->end_ns == UINT64_MAX;

		if (is_off && reason == COVERAGE_OBSERVED) {
			last->end_ns = since_ns;
			gaps->count -= since_ns <= last->start_ns;
		} else if (!is_off && reason != COVERAGE_OBSERVED &&
			   VEC_PUSH(*gaps,
				    (struct coverage_gap){ MAX(since_ns, last ? last->end_ns : 0),
							   UINT64_MAX, reason })) {
			return -ENOMEM;
		}
	}
	return 0;
}

int coverage_take_options(struct job *job)
{
	unsigned off = (trace_property(job->trace, PROPERTY_NO_SCHEDULER) ? SOURCE_SCHEDULER : 0) |
		       (trace_property(job->trace, PROPERTY_NO_NPU) ? SOURCE_QUEUES : 0);

	return coverage_change(job, off, COVERAGE_NOT_ASKED, 0);
}

/* Captures without EVENT_COVERAGE tell only of the send probe. */
int coverage_take_property(struct job *job, const struct event *event)
{
	int64_t since_ns;

	if (strcmp(trace_text(job->trace, event->property.name), "no_send_probe") != 0)
		return 0;
	since_ns = property_number(trace_text(job->trace, event->property.text), 0);
	return since_ns > 0 ? coverage_change(job, SOURCE_SENDS, COVERAGE_RATIONED, since_ns)
			    : coverage_change(job, SOURCE_SENDS, COVERAGE_UNAVAILABLE, 0);
}
