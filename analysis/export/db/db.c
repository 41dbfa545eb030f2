#include "analysis/export/db/db.h"

#include <math.h>

#include "analysis/export/db/schema.h"
#include "analysis/export/levels.h"
#include "analysis/report/wording.h"
#include "analysis/trace/metadata.h"

static struct cell if_known(int64_t value)
{
	return value < 0 ? NO_CELL : INTEGER(value);
}

static struct cell unless_empty(const char *text)
{
	return *text ? TEXT(text) : NO_CELL;
}

static void add_job(struct filler *filler)
{
	const struct findings *findings = filler->findings;
	const struct job *job = findings->job;
	struct interval extent = scene_extent(findings);

	STORE_ROW(filler->store, TABLE_JOB, INTEGER(filler->job),
		  TEXT(trace_property(job->trace, PROPERTY_HOST)), INTEGER(job->pid),
		  TEXT(job_property(job, PROPERTY_NAME)), if_known(job_rank(job)),
		  if_known(job_world_size(job)), TEXT(verdict_name(findings->verdict)),
		  TEXT(word_verdict(findings).text), TEXT(step_source_name(findings->step_source)),
		  INTEGER(findings->submissions), INTEGER(findings->active_ns),
		  INTEGER(findings->starved_ns), REAL(findings->starved_fraction),
		  REAL(findings->starved_low),
		  REAL(findings->active_ns ? findings->starved_high : 1),
		  TEXT(basis_name(findings->basis)), INTEGER(filler->epoch_offset_ns));
	STORE_ROW(filler->store, TABLE_SESSION_TIME_INFO,
		  INTEGER(extent.start_ns + filler->epoch_offset_ns),
		  INTEGER(extent.end_ns + filler->epoch_offset_ns), INTEGER(filler->job));
	VEC_FOR(device, job->host_devices) {
		STORE_ROW(filler->store, TABLE_RANK_DEVICE_MAP, INTEGER(job_rank(job)),
			  INTEGER(*device), INTEGER(filler->job));
	}
	VEC_FOR(device, findings->counters.devices) {
		STORE_ROW(filler->store, TABLE_NPU_INFO, INTEGER(device->id),
			  unless_empty(device->identity.name), INTEGER(filler->job));
	}
}

static void add_properties(struct filler *filler, const property_list *properties)
{
	const struct trace *trace = filler->findings->job->trace;

	VEC_FOR(property, *properties) {
		STORE_ROW(filler->store, TABLE_JOB_PROPERTY, INTEGER(filler->job),
			  TEXT(trace_text(trace, property->name)),
			  TEXT(trace_text(trace, property->text)));
	}
}

static struct cell rounded(double value)
{
	return isnan(value) ? NO_CELL : INTEGER(llround(value));
}

static void add_totals(struct filler *filler)
{
	const struct findings *findings = filler->findings;

	VEC_FOR(total, findings->causes) {
		struct sentence culprit = word_culprit(findings, total->cause);
		struct sentence where = word_where(findings, total->cause);
		struct sentence advice = word_advice(findings, total);

		STORE_ROW(filler->store, TABLE_CAUSE, INTEGER(filler->job),
			  TEXT(cause_name(total->cause)), INTEGER(total->ns),
			  unless_empty(culprit.text), unless_empty(where.text),
			  unless_empty(advice.text));
	}
	VEC_FOR(total, findings->operators) {
		STORE_ROW(filler->store, TABLE_OPERATOR, INTEGER(filler->job), TEXT(total->name),
			  INTEGER(total->count), INTEGER(total->host_ns),
			  INTEGER(llround(total->starved_ns)));
	}
	VEC_FOR(each, findings->device.operators) {
		struct kernel_figures figures = each->figures;

		STORE_ROW(filler->store, TABLE_DEVICE_OPERATOR, INTEGER(filler->job),
			  TEXT(each->name), TEXT(device_class_name(each->class)),
			  rounded(figures.count), rounded(figures.ns), rounded(figures.low_ns),
			  rounded(figures.high_ns),
			  isnan(figures.flops) ? NO_CELL : REAL(figures.flops),
			  INTEGER(!figures.is_timed));
	}
}

static void describe_source(struct store *store)
{
	store_run(store,
		  "INSERT INTO HOST_INFO SELECT DISTINCT host, host FROM JOB;"
		  "DELETE FROM META_DATA WHERE rowid NOT IN"
		  " (SELECT min(rowid) FROM META_DATA GROUP BY name, value);"
		  "INSERT INTO META_DATA VALUES ('SCHEMA_VERSION', '1.0.0'),"
		  " ('SCHEMA_VERSION_MAJOR', '1'), ('SCHEMA_VERSION_MINOR', '0'),"
		  " ('SCHEMA_VERSION_MICRO', '0'), ('MSPROF_BPF_VERSION', '" MSPROF_VERSION "')");
}

static int add_metadata(struct store *store, const struct trace *trace)
{
	VEC_FOR(property, trace->properties) {
		const char *key = metadata_key(trace, property);
		char *plain;

		if (!key)
			continue;
		plain = metadata_plain(trace_text(trace, property->text));
		if (!plain)
			return -ENOMEM;
		STORE_ROW(store, TABLE_META_DATA, TEXT(key), TEXT(plain));
		free(plain);
	}
	return 0;
}

static int add_session(struct filler *filler, const struct session *session)
{
	struct store *store = filler->store;
	int err = 0;

	VEC_FOR(capture, session->captures)
		err = err ?: add_metadata(store, (*capture)->trace);
	VEC_FOR(note, session->notes)
		STORE_ROW(store, TABLE_NOTE, TEXT(*note));
	for (size_t i = 0; i < LEVELS; i++)
		STORE_ROW(store, TABLE_ENUM_API_TYPE, INTEGER(levels[i].number),
			  TEXT(levels[i].name));
	for (size_t label = 1; label <= filler->labels.texts.count; label++)
		STORE_ROW(store, TABLE_STRING_IDS, INTEGER(label),
			  TEXT(labels_text(&filler->labels, label)));
	describe_source(store);
	return err;
}

int export_db(struct session *session, FILE *out)
{
	struct filler filler = { .store = store_new(fileno(out), db_tables, TABLES) };
	int err = 0, store_err;

	if (!filler.store)
		return -ENOMEM;
	for (; !err && filler.job < session->jobs.count; filler.job++) {
		const struct job *job = session->jobs.items[filler.job]->job;

		filler.findings = session->jobs.items[filler.job];
		filler.epoch_offset_ns = epoch_offset_ns(job->trace);
		add_job(&filler);
		add_properties(&filler, &job->trace->properties);
		add_properties(&filler, &job->properties);
		add_totals(&filler);
		err = fill_timeline(&filler);
	}
	VEC_FOR(capture, session->captures) {
		if (!err && !(*capture)->jobs.count)
			err = fill_counters(&filler, (*capture)->trace);
	}
	if (!err)
		err = add_session(&filler, session);
	store_err = store_finish(filler.store);
	labels_free(&filler.labels);
	return err ?: store_err;
}
