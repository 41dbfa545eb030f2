#include "analysis/verdict/lookahead.h"

#include "analysis/trace/twin.h"

static const struct job *twin_of(const struct lookahead *lookahead, const struct job *job)
{
	size_t index = 0;

	while (job->trace->jobs.items[index] != job)
		index++;
	return lookahead->twin->jobs.items[index];
}

int lookahead_add(struct lookahead *lookahead, struct findings *findings)
{
	const struct trace *trace = findings->job->trace;
	struct thread_view *views = calloc(trace->threads.count, sizeof(*views));
	struct findings *next = malloc(sizeof(*next));

	lookahead->twin = lookahead->twin ?: twin_new(trace);
	if (!views || !next || !lookahead->twin ||
	    VEC_PUSH(lookahead->jobs, (struct understudy){ findings, next, 0 })) {
		free(views);
		free(next);
		return -ENOMEM;
	}
	/* It borrows what the evidence rests on, none of which the totals change. */
	*next = (struct findings){ .job = twin_of(lookahead, findings->job),
				   .threads = findings->threads,
				   .covered = findings->covered,
				   .counters = findings->counters,
				   .focus = findings->focus };
	next->threads.job = next->job;
	next->threads.views = views;
	for (size_t i = 0; i < trace->threads.count; i++) {
		views[i] = findings->threads.views[i];
		views[i].slices = views[i].spare = (slice_list){ 0 };
	}
	return 0;
}

void lookahead_aim(struct lookahead *lookahead, struct interval window)
{
	lookahead->window = window;
	VEC_FOR(job, lookahead->jobs)
		job->step_start_ns = findings_probed_step_start(job->findings, window);
}

int lookahead_gather(struct lookahead *lookahead)
{
	int err = windows_load_twin(lookahead->jobs.items->findings->windows,
				    lookahead->window.start_ns, lookahead->twin);

	VEC_FOR(job, lookahead->jobs)
		err = err ?: findings_gather(job->next, lookahead->window, job->step_start_ns);
	return err;
}

void lookahead_take(struct lookahead *lookahead)
{
	windows_take_twin(lookahead->jobs.items->findings->windows, lookahead->window.start_ns,
			  lookahead->twin);
	VEC_FOR(job, lookahead->jobs) {
		struct findings *findings = job->findings;

		SWAP(findings->window, job->next->window);
		SWAP(findings->starvation, job->next->starvation);
		SWAP(findings->heads, job->next->heads);
		SWAP(findings->threads.views, job->next->threads.views);
		findings->heads.job = findings->job;
		findings->heads.covered = &findings->covered;
		SPOOL_TRIM(findings->steps);
	}
}

void lookahead_free(struct lookahead *lookahead)
{
	VEC_FOR(job, lookahead->jobs) {
		starvation_free(&job->next->starvation);
		heads_free(&job->next->heads);
		job_threads_unpaint(&job->next->threads);
		free(job->next->threads.views);
		free(job->next);
	}
	VEC_FREE(lookahead->jobs);
	twin_free(lookahead->twin);
	lookahead->twin = NULL;
}
