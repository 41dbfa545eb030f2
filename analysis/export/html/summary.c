#include "analysis/export/html/summary.h"

#include <math.h>

#include "analysis/report/code.h"
#include "analysis/report/device.h"
#include "analysis/report/parts.h"
#include "analysis/report/steps.h"
#include "analysis/report/waits.h"
#include "analysis/report/wording.h"
#include "analysis/verdict/step_columns.h"
#include "analysis/verdict/steps.h"

#define SHOWN_OPERATORS 200
#define SHOWN_LINES 8

/* The page counts in whole microseconds, which deflate well. */
static void write_us(struct json_out *json, const char *key, double ns)
{
	json_integer(json, key, llround(ns / NS_PER_US));
}

static void write_figures(const struct findings *findings, struct json_out *json)
{
	const char *cost = job_property(findings->job, PROPERTY_PROBE_COST);

	json_text(json, "name", word_job(findings->job).text);
	json_text(json, "host", trace_property(findings->job->trace, PROPERTY_HOST));
	json_integer(json, "pid", findings->job->pid);
	json_integer(json, "rank", job_rank(findings->job));
	json_text(json, "verdict", verdict_name(findings->verdict));
	json_text(json, "sentence", word_verdict(findings).text);
	json_text(json, "stepSource", step_source_name(findings->step_source));
	json_text(json, "source", basis_name(findings->basis));
	json_number(json, "starvedShare", findings->starved_fraction);
	json_number(json, "low", findings->starved_low);
	json_number(json, "high", findings->starved_high);
	json_number(json, "cost", cost ? strtod(cost, NULL) : NAN);
	json_integer(json, "submissions", (int64_t)findings->submissions);
	write_us(json, "starved", (double)findings->starved_ns);
	write_us(json, "active", (double)findings->active_ns);
	write_us(json, "noWork", (double)findings->no_work_ns);
	write_us(json, "communication", (double)findings->communication_ns);
	write_us(json, "graphUpdate", (double)findings->graph_update_ns);
	write_us(json, "median", findings->median_step_ns);
	write_us(json, "p99", findings->p99_step_ns);
}

static void write_lines(const struct findings *findings, enum cause cause, struct json_out *json)
{
	char where[CULPRIT_SIZE];
	size_t shown = 0;

	json_open(json, "lines", '[');
	VEC_FOR(line, findings->lines) {
		if (line->cause != cause ||
		    (shown && line->ns * 100 < (double)findings->starved_ns) ||
		    shown++ >= SHOWN_LINES)
			continue;
		where_describe(findings->job, line->stack, where);
		json_open(json, NULL, '[');
		json_text(json, NULL, where);
		write_us(json, NULL, line->ns);
		json_close(json, ']');
	}
	json_close(json, ']');
}

static void write_causes(const struct findings *findings, struct json_out *json)
{
	json_open(json, "causes", '[');
	VEC_FOR(total, findings->causes) {
		json_open(json, NULL, '{');
		json_text(json, "cause", cause_name(total->cause));
		write_us(json, "time", (double)total->ns);
		json_text(json, "culprit", word_culprit(findings, total->cause).text);
		json_text(json, "advice", word_advice(findings, total).text);
		json_text(json, "gain", word_gain(findings, total->cause).text);
		write_lines(findings, total->cause, json);
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void write_operators(const struct findings *findings, struct json_out *json)
{
	json_integer(json, "operatorCount", (int64_t)findings->operators.count);
	json_open(json, "operators", '[');
	for (size_t i = 0; i < MIN(findings->operators.count, SHOWN_OPERATORS); i++) {
		const struct operator_total *total = &findings->operators.items[i];

		json_open(json, NULL, '{');
		json_text(json, "name", total->name);
		json_integer(json, "count", (int64_t)total->count);
		json_number(json, "device", round(total->device_ns / NS_PER_US));
		write_us(json, "host", (double)total->host_ns);
		write_us(json, "starved", total->starved_ns);
		json_bool(json, "shared", total->shared);
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void write_waits(const struct findings *findings, struct json_out *json)
{
	const struct trace *trace = findings->job->trace;

	json_open(json, "waits", '[');
	VEC_FOR(wait, findings->waits) {
		const struct thread *thread = wait->thread;

		json_open(json, NULL, '[');
		json_text(json, NULL, word_waiting_thread(findings, thread).text);
		json_integer(json, NULL, thread->tid);
		json_text(json, NULL, word_last_wait(findings, wait).text);
		stack_write_json(trace, NULL, wait->stack, json);
		json_close(json, ']');
	}
	json_close(json, ']');
}

/* An array of `value`, an expression of `step`. */
#define WRITE_COLUMN(json, key, findings, write, value)                                            \
	do {                                                                                       \
		json_open(json, key, '[');                                                         \
		SPOOL_FOR(step, (findings)->steps)                                                 \
			write(json, NULL, value);                                                  \
		json_close(json, ']');                                                             \
	} while (0)

static void write_cause_columns(const struct findings *findings, struct json_out *json)
{
	uint32_t host_causes = steps_host_causes(findings);

	json_open(json, "starvedBy", '{');
	VEC_FOR(total, findings->causes)
		WRITE_COLUMN(json, cause_name(total->cause), findings, write_us,
			     step->starved_by_cause[total->cause]);
	json_close(json, '}');
	json_open(json, "hostBy", '{');
	for (int cause = 0; cause < CAUSE_NO_WORK; cause++) {
		if (host_causes >> cause & 1)
			WRITE_COLUMN(json, cause_name(cause), findings, write_us,
				     (double)step->host_ns[cause]);
	}
	json_close(json, '}');
}

#define WRITE_COUNTS(name, value) WRITE_COLUMN(json, name, findings, json_integer, value);
#define WRITE_TIMES(name, value) WRITE_COLUMN(json, name, findings, write_us, (double)(value));

static void write_steps(const struct findings *findings, uint64_t offset_ns, struct json_out *json)
{
	json_open(json, "steps", '{');
	WRITE_COLUMN(json, "index", findings, json_integer, step->index);
	WRITE_COLUMN(json, "start", findings, write_us,
		     (double)(int64_t)(step->start_ns + offset_ns));
	WRITE_COLUMN(json, "kind", findings, json_integer, step->kind);
	WRITE_COLUMN(json, "active", findings, write_us, (double)step_active_ns(step));
	WRITE_COLUMN(json, "noWork", findings, write_us, (double)step->host_ns[CAUSE_NO_WORK]);
	STEP_COLUMNS(NO_COLUMN, WRITE_TIMES, NO_COLUMN)
	json_open(json, "counts", '{');
	STEP_COLUMNS(WRITE_COUNTS, NO_COLUMN, NO_COLUMN)
	json_close(json, '}');
	WRITE_COLUMN(json, "slow", findings, json_text,
		     step->slow ? word_slow_step(findings, step).text : NULL);
	write_cause_columns(findings, json);
	json_close(json, '}');
}

int summary_write(const struct findings *findings, uint64_t offset_ns, struct json_out *json)
{
	write_figures(findings, json);
	write_causes(findings, json);
	write_operators(findings, json);
	write_waits(findings, json);
	write_steps(findings, offset_ns, json);
	/* These are as in the report's JSON, in nanoseconds. */
	device_write_json(findings, NULL, json);
	step_kinds_write_json(findings, json);
	return memory_write_json(findings, json) ?: collectives_write_json(findings, json) ?: ranges_write_json(findings, json) ?: data_write_json(findings, json) ?: network_write_json(findings, json);
}
