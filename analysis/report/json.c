#include <math.h>

#include "analysis/report/code.h"
#include "analysis/report/counters.h"
#include "analysis/report/device.h"
#include "analysis/report/parts.h"
#include "analysis/report/placement.h"
#include "analysis/report/ranks.h"
#include "analysis/report/report.h"
#include "analysis/report/steps.h"
#include "analysis/report/waits.h"
#include "analysis/report/wording.h"
#include "analysis/support/json_out.h"
#include "analysis/trace/metadata.h"
#include "analysis/verdict/step_columns.h"

#define SCHEMA 1
#define LISTED_CULPRITS 8

static void write_ns(struct json_out *json, const char *key, uint64_t ns)
{
	json_integer(json, key, (int64_t)ns);
}

static void write_culprits(struct json_out *json, const struct findings *findings, enum cause cause)
{
	char culprit[CULPRIT_SIZE];
	size_t listed = 0;

	json_open(json, "culprits", '[');
	VEC_FOR(blame, findings->culprits.blames) {
		if (blame->slice.cause != cause || listed++ >= LISTED_CULPRITS)
			continue;
		culprit_describe(findings->job, &blame->slice, culprit);
		json_open(json, NULL, '{');
		json_text(json, "culprit", culprit);
		json_integer(json, "ns", llround(blame->ns));
		json_text(json, "thread", thread_label(findings->job->trace, blame->thread));
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void write_causes(struct json_out *json, const struct findings *findings)
{
	json_open(json, "causes", '[');
	VEC_FOR(total, findings->causes) {
		json_open(json, NULL, '{');
		json_text(json, "cause", cause_name(total->cause));
		write_ns(json, "ns", total->ns);
		json_text(json, "culprit", word_culprit(findings, total->cause).text);
		json_text(json, "where", word_where(findings, total->cause).text);
		json_text(json, "advice", word_advice(findings, total).text);
		write_culprits(json, findings, total->cause);
		lines_write_json(findings, total->cause, json);
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void write_operators(struct json_out *json, const struct findings *findings,
			    const char *only)
{
	json_open(json, "operators", '[');
	VEC_FOR(total, findings->operators) {
		if (only && strcmp(total->name, only) != 0)
			continue;
		json_open(json, NULL, '{');
		json_text(json, "name", total->name);
		json_integer(json, "count", (int64_t)total->count);
		write_ns(json, "host_ns", total->host_ns);
		json_integer(json, "starved_ns", llround(total->starved_ns));
		json_if_known(json, "device_ns",
			      isnan(total->device_ns) ? -1 : llround(total->device_ns));
		json_integer(json, "seen", (int64_t)total->seen);
		json_bool(json, "shared", total->shared);
		device_write_callers(findings, total->name, json);
		json_close(json, '}');
	}
	json_close(json, ']');
}

#define WRITE_COUNT(name, value) json_integer(json, name, value);
#define WRITE_TIME(name, value) json_integer(json, name "_ns", value);

static void write_step(struct json_out *json, const struct findings *findings,
		       const struct step *step)
{
	json_open(json, NULL, '{');
	json_integer(json, "index", step->index);
	write_ns(json, "start_ns", step->start_ns);
	write_ns(json, "end_ns", step->end_ns);
	STEP_COLUMNS(WRITE_COUNT, WRITE_TIME, NO_COLUMN)
	json_integer(json, "kind", step->kind);
	json_text(json, "depth", step->is_light ? "light" : "full");
	json_open(json, "host_ns", '{');
	for (int cause = 0; cause < CAUSES; cause++) {
		if (step->host_ns[cause])
			write_ns(json, cause_name(cause), step->host_ns[cause]);
	}
	json_close(json, '}');
	counters_write_step(findings, step, json);
	if (step->slow)
		json_text(json, "slow", word_slow_step(findings, step).text);
	json_close(json, '}');
}

static void write_steps(struct json_out *json, const struct findings *findings)
{
	if (findings->step_source == STEPS_NONE) {
		json_raw(json, "steps", "[]");
	} else {
		json_open(json, "step_time", '{');
		json_integer(json, "mean_ns", llround(findings->mean_step_ns));
		json_integer(json, "median_ns", llround(findings->median_step_ns));
		json_integer(json, "p99_ns", llround(findings->p99_step_ns));
		json_close(json, '}');
		step_kinds_write_json(findings, json);
	}
	json_open(json, findings->step_source == STEPS_NONE ? "windows" : "steps", '[');
	SPOOL_FOR(step, findings->steps)
		write_step(json, findings, step);
	json_close(json, ']');
}

static void write_gaps(struct json_out *json, const struct findings *findings)
{
	char culprit[CULPRIT_SIZE];

	json_open(json, "longest_gaps", '[');
	VEC_FOR(gap, findings->longest_gaps) {
		culprit_describe(findings->job, &gap->main.slice, culprit);
		json_open(json, NULL, '{');
		write_ns(json, "start_ns", gap->start_ns);
		write_ns(json, "end_ns", gap->end_ns);
		json_integer(json, "starved_ns", llround(gap->starved_ns));
		json_text(json, "cause", cause_name(gap->main.slice.cause));
		json_text(json, "culprit", culprit);
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void write_probes(struct json_out *json, const struct findings *findings)
{
	const struct probe_total *totals = findings->probes;

	json_open(json, "probes", '[');
	for (int i = 0; i < USER_PROBES && totals[i].name; i++) {
		json_open(json, NULL, '{');
		json_text(json, "name", totals[i].name);
		json_integer(json, "count", (int64_t)totals[i].count);
		write_ns(json, "total_ns", totals[i].total_ns);
		write_ns(json, "longest_ns", totals[i].longest_ns);
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void write_fraction(struct json_out *json, const char *key, const char *property)
{
	json_number(json, key, property ? strtod(property, NULL) : NAN);
}

static void write_identity(struct json_out *json, const struct job *job)
{
	json_integer(json, "pid", job->pid);
	json_text(json, "name", job_property(job, PROPERTY_NAME));
	json_text(json, "host", trace_property(job->trace, PROPERTY_HOST));
	json_if_known(json, "rank", job_rank(job));
	json_text(json, "container", job_property(job, PROPERTY_CONTAINER));
	json_text(json, "pod", job_property(job, PROPERTY_POD));
	json_open(json, "devices", '[');
	VEC_FOR(device, job->host_devices)
		json_integer(json, NULL, *device);
	json_close(json, ']');
}

static void write_device_share(struct json_out *json, int id, struct starved_share share)
{
	json_open(json, NULL, '{');
	json_if_known(json, "id", id);
	json_open(json, "starved", '{');
	json_number(json, "fraction", share.fraction);
	json_number(json, "low", share.low);
	json_number(json, "high", share.high);
	json_close(json, '}');
	json_close(json, '}');
}

static void write_other_shares(struct json_out *json, const struct findings *findings)
{
	struct seen seen = findings_seen(findings);

	json_open(json, "by_device", '[');
	VEC_FOR(device, findings->devices) {
		struct starved_share share = starved_total_share(&device->total);

		write_device_share(json, device->id, share);
	}
	if (!findings->devices.count && findings->job->host_devices.count == 1 &&
	    findings->active_ns)
		write_device_share(json, findings->job->host_devices.items[0],
				   (struct starved_share){ findings->starved_fraction,
							   findings->starved_low,
							   findings->starved_high });
	json_close(json, ']');
	if (!seen.steps) {
		json_raw(json, "seen", "null");
		return;
	}
	json_open(json, "seen", '{');
	json_integer(json, "steps", seen.steps);
	json_number(json, "starved_fraction", seen.starved_fraction);
	json_close(json, '}');
}

static void write_coverage(struct json_out *json, const struct findings *findings)
{
	static const struct {
		const char *key;
		enum event_source source;
	} sources[] = {
		{ "queues", SOURCE_QUEUES },	   { "sends", SOURCE_SENDS },
		{ "syncs", SOURCE_SYNCS },	   { "calls", SOURCE_CALLS },
		{ "scheduler", SOURCE_SCHEDULER }, { "stacks", SOURCE_STACKS },
		{ "syscalls", SOURCE_SYSCALLS },
	};

	json_open(json, "coverage", '{');
	for (size_t i = 0; i < ARRAY_SIZE(sources); i++)
		json_number(json, sources[i].key, findings_coverage(findings, sources[i].source));
	json_close(json, '}');
}

static int write_job(struct json_out *json, struct findings *findings,
		     const struct report_options *options)
{
	static part_writer *const parts[] = { memory_write_json,  collectives_write_json,
					      data_write_json,	  ranges_write_json,
					      network_write_json, usage_write_json };
	const struct range_total *range =
		options->range ? ranges_find(&findings->ranges, options->range) : NULL;
	const char *op = options->op;
	const struct job *job = findings->job;
	bool measured = findings->active_ns;
	int err;

	json_open(json, NULL, '{');
	write_identity(json, job);
	json_integer(json, "submissions", (int64_t)findings->submissions);
	json_text(json, "step_source", step_source_name(findings->step_source));
	json_text(json, "verdict", verdict_name(findings->verdict));
	json_text(json, "summary", word_verdict(findings).text);
	json_open(json, "starved", '{');
	json_number(json, "fraction", findings->starved_fraction);
	json_number(json, "low", findings->starved_low);
	json_number(json, "high", measured ? findings->starved_high : 1);
	json_text(json, "source", basis_name(findings->basis));
	write_ns(json, "ns", findings->starved_ns);
	json_integer(json, "samples", (int64_t)findings->queues.sweeps);
	json_close(json, '}');
	write_other_shares(json, findings);
	write_coverage(json, findings);
	if (findings->covered.count) {
		write_ns(json, "start_ns", findings->covered.items[0].start_ns);
		write_ns(json, "end_ns", VEC_BACK(findings->covered).end_ns);
	}
	write_ns(json, "startup_ns", findings->startup_ns);
	write_ns(json, "deep_ns", findings->deep_ns);
	write_ns(json, "shutdown_ns", findings->shutdown_ns);
	write_ns(json, "active_ns", findings->active_ns);
	write_ns(json, "no_work_ns", findings->no_work_ns);
	json_integer(json, "maybe_no_work_ns", llround(findings->maybe_no_work_ns));
	write_ns(json, "communication_ns", findings->communication_ns);
	write_ns(json, "graph_update_ns", findings->graph_update_ns);
	json_open(json, "cost", '{');
	write_fraction(json, "estimated_slowdown", job_property(job, PROPERTY_PROBE_COST));
	json_number(json, "measured_slowdown", findings->measured_slowdown);
	json_integer(json, "starved_ns", llround(findings->own_ns));
	write_fraction(json, "recorder_cores", trace_property(job->trace, PROPERTY_RECORDER_CPU));
	json_close(json, '}');
	json_open(json, "metadata", '{');
	err = metadata_write(job->trace, json);
	json_close(json, '}');
	write_causes(json, findings);
	functions_write_json(findings, json);
	write_gaps(json, findings);
	write_operators(json, findings, op);
	device_write_json(findings, op, json);
	write_probes(json, findings);
	placement_write_json(findings, json);
	if (findings->is_silent)
		waits_write_json(findings, json);
	counters_write_job(findings, json);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		err = err ?: parts[i](findings, json);
	if (!err && range)
		err = range_write_json(findings, range, json);
	write_steps(json, findings);
	json_close(json, '}');
	return err;
}

int report_json(struct session *session, const struct report_options *options, FILE *out)
{
	struct json_out json = { .file = out, .indented_levels = 4 };
	session_counters counters;
	int err = session_counters_read(session, &counters);

	json_open(&json, NULL, '{');
	json_integer(&json, "schema", SCHEMA);
	json_bool(&json, "complete", session->complete);
	json_integer(&json, "lost_events", (int64_t)session->lost_events);
	json_open(&json, "notes", '[');
	VEC_FOR(note, session->notes)
		json_text(&json, NULL, *note);
	json_close(&json, ']');
	json_open(&json, "jobs", '[');
	VEC_FOR(findings, session->jobs) {
		if (!options->ranks.count || report_selects(options, *findings))
			err = write_job(&json, *findings, options) ?: err;
	}
	json_close(&json, ']');
	counters_write_devices(session, &counters, &json);
	session_counters_free(&counters);
	ranks_write_json(session, &json);
	json_close(&json, '}');
	return err;
}
