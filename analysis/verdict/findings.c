#include "analysis/verdict/findings.h"

#include <stdio.h>

/* Pending work that stands still for both of these is a hang, however the recording ended. */
#define HANG_STEPS 10

int findings_make(const struct job *job, const struct findings_options *options,
		  struct findings **out)
{
	struct findings *findings = calloc(1, sizeof(*findings));
	int err;

	if (!findings)
		return -ENOMEM;
	findings->job = job;
	err = job_threads_init(&findings->threads, job);
	if (!err)
		err = starvation_measure(job, &findings->starvation);
	if (!err)
		err = findings_cut_steps(findings, options);
	if (!err)
		err = findings_add_up(findings);
	if (!err)
		err = findings_compare_steps(findings);
	if (!err)
		err = findings_judge(findings);
	if (!err)
		err = findings_note_counters(findings);
	if (err) {
		findings_free(findings);
		return err;
	}
	cpu_placement_measure(&findings->threads, &findings->covered, &findings->placement);
	*out = findings;
	return 0;
}

void findings_free(struct findings *findings)
{
	if (!findings)
		return;
	job_threads_free(&findings->threads);
	starvation_free(&findings->starvation);
	blame_table_free(&findings->culprits);
	blame_table_free(&findings->places);
	blame_table_free(&findings->behind);
	VEC_FOR(total, findings->operators)
		free(total->name);
	VEC_FREE(findings->steps);
	VEC_FREE(findings->covered);
	VEC_FREE(findings->causes);
	VEC_FREE(findings->operators);
	VEC_FREE(findings->longest_gaps);
	notes_free(&findings->notes);
	free(findings);
}

bool findings_are_silent(const struct findings *findings)
{
	const struct starvation *starvation = &findings->starvation;
	const struct span *call = VEC_LAST(findings->job->calls);
	uint64_t moved_ns = MAX(MAX(starvation->last_movement_ns, findings->job->attached_ns),
				call && !call->open ? call->end_ns : 0);
	bool hangs = starvation->end_state == END_PENDING &&
		     VEC_BACK(findings->job->queue_samples).time_ns >
			     moved_ns + MAX(SHORTEST_HANG_NS,
					    HANG_STEPS * (uint64_t)findings->median_step_ns);

	return hangs || job_property(findings->job, PROPERTY_SILENT) || !findings->active_ns;
}

void findings_probe_totals(const struct findings *findings, struct probe_total out[USER_PROBES])
{
	char property[32];

	for (int i = 0; i < USER_PROBES; i++) {
		snprintf(property, sizeof(property), PROPERTY_PROBE_PREFIX "%d", i);
		out[i] = (struct probe_total){ .name = trace_property(findings->job->trace,
								      property) };
	}
	VEC_FOR(call, findings->job->calls) {
		struct interval extent = { call->start_ns, call->end_ns };
		struct probe_total *total;

		if (call->code - CALL_USER >= USER_PROBES ||
		    !intervals_cover(&findings->covered, extent))
			continue;
		total = &out[call->code - CALL_USER];
		total->count++;
		total->total_ns += call->end_ns - call->start_ns;
		total->longest_ns = MAX(total->longest_ns, call->end_ns - call->start_ns);
	}
}
