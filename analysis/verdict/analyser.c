#include "analysis/verdict/analyser.h"

#include "analysis/job/curves.h"
#include "analysis/ranks/progress.h"
#include "analysis/ranks/sequence.h"
#include "analysis/support/parallel.h"
#include "analysis/verdict/devices.h"
#include "analysis/verdict/judge.h"
#include "analysis/verdict/lookahead.h"
#include "analysis/verdict/steps.h"
#include "analysis/verdict/totals.h"

struct job_analysis {
	struct findings *findings; /* NULL once it is left out or handed over */
	struct step_survey steps;
	struct tally *tally; /* while a pass adds up its time */
};

static void free_analysis(struct job_analysis *analysis)
{
	findings_free(analysis->findings);
	step_survey_free(&analysis->steps);
	tally_free(analysis->tally);
	*analysis = (struct job_analysis){ 0 };
}

void analyser_free(struct analyser *analyser)
{
	VEC_FOR(analysis, analyser->jobs)
		free_analysis(analysis);
	VEC_FREE(analyser->jobs);
}

static int adopt(struct analyser *analyser, const struct job *job)
{
	struct findings *findings = calloc(1, sizeof(*findings));

	if (!findings || VEC_PUSH(analyser->jobs, (struct job_analysis){ .findings = findings })) {
		free(findings);
		return -ENOMEM;
	}
	findings->job = findings->threads.job = job;
	return 0;
}

static int learn(struct analyser *analyser, struct interval extent)
{
	int err = 0;

	VEC_FOR(analysis, analyser->jobs)
		err = err ?: job_threads_learn(&analysis->findings->threads, extent)
			  ?: step_survey_add(&analysis->steps, analysis->findings->job, analyser->options, extent);
	return err;
}

int analyser_learn(void *context, struct interval extent)
{
	struct analyser *analyser = context;
	int err = 0;

	while (!err && analyser->jobs.count < analyser->trace->jobs.count)
		err = adopt(analyser, analyser->trace->jobs.items[analyser->jobs.count]);
	return err ?: learn(analyser, extent);
}

static int make_model(struct job_analysis *analysis, const struct findings_options *options)
{
	struct findings *findings = analysis->findings;
	int err = findings_cut_steps(findings, &analysis->steps, options);

	step_survey_free(&analysis->steps);
	err = err ?: job_threads_cast(&findings->threads)
		  ?: counters_read_job(findings->job, &findings->counters)
		  ?: curves_read(findings->job, &findings->curves)
		  ?: findings_list_devices(findings) ?: kinds_begin(&findings->device.kinds, findings->job);
	if (err != -ERANGE)
		return err;
	free_analysis(analysis);
	return 0;
}

static bool has_task_log(const struct findings *findings)
{
	VEC_FOR(device, findings->counters.devices) {
		if (device->tasks.count)
			return true;
	}
	return false;
}

static int begin_pass(struct job_analysis *analysis)
{
	struct findings *findings = analysis->findings;

	findings->send_cost_ns =
		(double)MAX(property_number(job_property(findings->job, PROPERTY_SEND_COST), 0), 0);
	findings->light_steps = 0;
	SPOOL_FOR(step, findings->steps)
		findings->light_steps += step->is_light;
	progress_free(findings->progress);
	sequence_free(findings->sequence);
	findings->progress = progress_new(findings);
	findings->sequence = sequence_new(findings);
	analysis->tally = tally_new(findings);
	return findings->progress && findings->sequence && analysis->tally ? 0 : -ENOMEM;
}

static int conclude(struct job_analysis *analysis)
{
	struct findings *findings = analysis->findings;
	int err = tally_finish(analysis->tally) ?: findings_compare_steps(findings);

	device_profile_rate(findings);
	return err ?: findings_judge(findings);
}

/* A job that did nothing is judged by the end of the recording. */
static uint64_t last_wanted_ns(const struct findings *findings)
{
	if (findings->covered.count && findings->is_selection)
		return VEC_BACK(findings->covered).end_ns;
	return MAX(findings->job->trace->last_ns, 1);
}

static int add_window(void *context, struct interval window)
{
	struct job_analysis *analysis = context;
	struct findings *findings = analysis->findings;
	int err = tally_add(analysis->tally, window) ?: progress_add(findings->progress, window)
			  ?: sequence_add(findings->sequence, window);

	if (err || window.end_ns < last_wanted_ns(findings))
		return err;
	/* The verdict also rests on how things stood at the end, which this window holds. */
	err = conclude(analysis);
	tally_free(analysis->tally);
	analysis->tally = NULL;
	return err;
}

static bool wants(const struct job_analysis *analysis, struct interval window)
{
	return analysis->tally && (intervals_cover(&analysis->findings->covered, window) ||
				   window.end_ns >= last_wanted_ns(analysis->findings));
}

/* The first one after `time_ns` that any job wants; empty if there is none. */
static struct interval next_window(const struct analyser *analyser, const struct windows *windows,
				   uint64_t time_ns)
{
	for (struct interval window = { 0, time_ns }; window.end_ns < UINT64_MAX;) {
		window = windows_extent(windows, window.end_ns);
		VEC_FOR(analysis, analyser->jobs) {
			if (wants(analysis, window))
				return window;
		}
	}
	return (struct interval){ 0, 0 };
}

struct pass {
	struct analyser *analyser;
	struct interval window;
	struct lookahead lookahead;
};

static int add_or_look_ahead(void *context, size_t looks_ahead)
{
	struct pass *pass = context;
	int err = 0;

	if (looks_ahead)
		return lookahead_gather(&pass->lookahead);
	VEC_FOR(analysis, pass->analyser->jobs) {
		if (!err && wants(analysis, pass->window))
			err = findings_walk(analysis->findings, pass->window, add_window, analysis);
	}
	return err;
}

/* Each window is loaded once, for all jobs. */
static int attribute(struct analyser *analyser, struct windows *windows)
{
	struct pass pass = { analyser, .window = next_window(analyser, windows, 0) };
	int err =
		pass.window.end_ns ? windows_load(windows, pass.window.start_ns, &pass.window) : 0;

	while (!err && pass.window.end_ns) {
		struct interval next = next_window(analyser, windows, pass.window.end_ns);
		bool begins = next.end_ns && !pass.lookahead.twin;

		VEC_FOR(analysis, analyser->jobs) {
			if (!err && begins && analysis->tally)
				err = lookahead_add(&pass.lookahead, analysis->findings);
		}
		lookahead_aim(&pass.lookahead, next);
		err = err ?: parallel_for(next.end_ns ? 2 : 1, 2, add_or_look_ahead, &pass);
		if (!err && next.end_ns)
			lookahead_take(&pass.lookahead);
		pass.window = next;
	}
	lookahead_free(&pass.lookahead);
	return err;
}

static int hand_over(struct analyser *analyser, findings_list *out)
{
	VEC_FOR(analysis, analyser->jobs) {
		if (!analysis->findings)
			continue;
		findings_release(analysis->findings);
		if (VEC_PUSH(*out, analysis->findings))
			return -ENOMEM;
		analysis->findings = NULL;
	}
	return 0;
}

int analyser_finish(struct analyser *analyser, struct windows *windows, findings_list *out)
{
	int err = 0;

	VEC_FOR(analysis, analyser->jobs) {
		analysis->findings->windows = windows;
		err = err ?: make_model(analysis, analyser->options);
		if (err || !analysis->findings)
			continue;
		/* The log is joined with all submissions, and reports list all its tasks. */
		if (windows && has_task_log(analysis->findings))
			windows_join(windows);
		err = begin_pass(analysis);
	}
	err = err ?: attribute(analyser, windows);
	/* Only now is it known which of a job's several devices needs explaining. */
	VEC_FOR(analysis, analyser->jobs) {
		if (!err && analysis->findings && findings_focus(analysis->findings))
			err = begin_pass(analysis);
	}
	return err ?: attribute(analyser, windows) ?: hand_over(analyser, out);
}

int findings_make(const struct job *job, const struct findings_options *options,
		  struct findings **out)
{
	struct analyser analyser = { job->trace, .options = options };
	findings_list made = { 0 };
	int err = adopt(&analyser, job) ?: learn(&analyser, ALL_TIME) ?: analyser_finish(&analyser, NULL, &made);

	if (made.count)
		*out = made.items[0];
	else
		err = err ?: -ERANGE;
	VEC_FREE(made);
	analyser_free(&analyser);
	return err;
}

void findings_free(struct findings *findings)
{
	if (!findings)
		return;
	findings_clear_totals(findings);
	job_threads_free(&findings->threads);
	starvation_free(&findings->starvation);
	heads_free(&findings->heads);
	device_profile_free(&findings->device);
	task_times_free(&findings->task_times);
	counters_free(&findings->counters);
	counters_free(&findings->curves);
	progress_free(findings->progress);
	sequence_free(findings->sequence);
	SPOOL_FREE(findings->steps);
	VEC_FREE(findings->recorded);
	VEC_FREE(findings->covered);
	VEC_FREE(findings->devices);
	notes_free(&findings->step_notes);
	free(findings);
}
