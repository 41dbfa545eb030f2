#include "analysis/verdict/findings.h"

#include <math.h>

#include "analysis/starvation/device_evidence.h"
#include "analysis/support/parallel.h"
#include "analysis/trace/coverage.h"

static void drop_evidence(struct findings *findings)
{
	starvation_free(&findings->starvation);
	heads_free(&findings->heads);
	task_times_free(&findings->task_times);
	findings->task_times = (struct task_times){ 0 };
	findings->window = (struct interval){ 0, 0 };
}

struct gathering {
	struct findings *findings;
	struct interval window;
	uint64_t step_start_ns;
};

uint64_t findings_probed_step_start(const struct findings *findings, struct interval window)
{
	size_t next;

	if (!findings->job->launches.count)
		return 0;
	next = VEC_COUNT_UNTIL(findings->steps, start_ns, window.start_ns);
	while (next < findings->steps.count &&
	       findings->steps.items[next].start_ns < window.end_ns &&
	       findings->steps.items[next].is_light)
		next++;
	return next < findings->steps.count ? findings->steps.items[next].start_ns : 0;
}

static int measure_device(struct findings *findings, struct interval window, uint64_t step_start_ns)
{
	const struct job *job = findings->job;
	struct job view;
	int err = heads_prepare(&findings->heads, job, &findings->covered, window, step_start_ns);

	if (err)
		return err;
	if (!findings->focus)
		return starvation_measure(job, window, &findings->heads, &findings->starvation)
			       ?: task_times_join(job, &findings->counters, &findings->task_times)
			       ?: starvation_ask_device(job, &findings->counters, &findings->task_times,
							&findings->starvation);
	err = starvation_measure_device(job, findings->focus->device, window, &view,
					&findings->starvation);
	starvation_view_free(&view);
	return err;
}

/* The device's side and the host's only read the trace, and need nothing of each other. */
static int gather_side(void *context, size_t is_host)
{
	const struct gathering *gathering = context;

	return is_host ? job_threads_repaint(&gathering->findings->threads)
		       : measure_device(gathering->findings, gathering->window,
					gathering->step_start_ns);
}

int findings_gather(struct findings *findings, struct interval window, uint64_t step_start_ns)
{
	struct gathering gathering = { findings, window, step_start_ns };
	int err;

	drop_evidence(findings);
	SPOOL_TRIM(findings->steps);
	err = parallel_for(2, job_threads_long_to_paint(&findings->threads) ? 2 : 1, gather_side,
			   &gathering);
	if (!err)
		findings->window = window;
	return err;
}

int findings_walk(struct findings *findings, struct interval range, window_visitor *visit,
		  void *context)
{
	struct interval window;
	int err = 0;

	for (; !err && range.start_ns < range.end_ns; range.start_ns = window.end_ns) {
		err = windows_load(findings->windows, range.start_ns, &window);
		if (!err && window.end_ns != findings->window.end_ns)
			err = findings_gather(findings, window,
					      findings_probed_step_start(findings, window));
		err = err
			      ?: visit(context,
				       (struct interval){ range.start_ns,
							  MIN(range.end_ns, window.end_ns) });
	}
	return err;
}

int findings_walk_covered(struct findings *findings, window_visitor *visit, void *context)
{
	int err = 0;

	VEC_FOR(range, findings->covered)
		err = err ?: findings_walk(findings, *range, visit, context);
	return err;
}

void findings_release(struct findings *findings)
{
	if (windows_extent(findings->windows, 0).end_ns == UINT64_MAX)
		return;
	drop_evidence(findings);
	job_threads_unpaint(&findings->threads);
	windows_unload(findings->windows);
}

double findings_coverage(const struct findings *findings, enum event_source source)
{
	double covered_ns = (double)intervals_cover(&findings->covered, ALL_TIME);
	uint64_t missed_ns = source == SOURCE_QUEUES ? findings->unsampled_ns : 0;
	interval_list missed = { 0 };
	int err = coverage_gaps(findings->job, source, &missed);

	VEC_FOR(loss, findings->job->trace->losses)
		err = err ?: VEC_PUSH(missed, *loss);
	intervals_merge(&missed);
	VEC_FOR(range, findings->covered)
		missed_ns += source == SOURCE_QUEUES ? 0 : intervals_cover(&missed, *range);
	VEC_FREE(missed);
	return err ? NAN : 1 - (double)missed_ns / covered_ns;
}

struct seen findings_seen(const struct findings *findings)
{
	const struct job *job = findings->job;
	int64_t steps = property_number(job_property(job, PROPERTY_SEEN_STEPS), 0);
	int64_t ns = property_number(job_property(job, PROPERTY_SEEN_NS), 0);
	int64_t starved_ns = property_number(job_property(job, PROPERTY_SEEN_STARVED_NS), -1);

	if (steps <= 0 || ns <= 0 || starved_ns < 0)
		return (struct seen){ 0, NAN };
	return (struct seen){ steps, MIN(1, (double)starved_ns / (double)ns) };
}
