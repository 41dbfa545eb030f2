#include "analysis/export/html/html.h"

#include "analysis/export/html/flame.h"
#include "analysis/export/html/parcel.h"
#include "analysis/export/html/plan.h"
#include "analysis/export/html/summary.h"
#include "analysis/export/html/timeline.h"
#include "analysis/export/scene/scene.h"
#include "analysis/ranks/ranks.h"
#include "analysis/report/ranks.h"

/* Enough to deflate well, and few enough to open within a frame or two. */
#define CELLS_PER_PARCEL 4000

/* page/, put together by cmake/parts/html.cmake. */
extern const unsigned char html_page[];

struct job_export {
	size_t number;
	struct plan plan;
	struct timeline_writer writer;
};

/* Writes the timelines from step `*next` on, until the parcel is full. */
static int write_timeline_parcel(struct job_export *job, size_t *next, FILE *out)
{
	const struct findings *findings = job->writer.findings;
	struct parcel parcel;
	size_t cells = 0;
	char id[64];
	int err = parcel_open(&parcel);

	if (err)
		return err;
	snprintf(id, sizeof(id), "timelines-%zu-%zu", job->number, *next);
	json_open(&parcel.json, NULL, '[');
	for (; !err && *next < findings->steps.count && cells < CELLS_PER_PARCEL; ++*next) {
		size_t allowance = job->plan.allowances[*next];

		cells += allowance;
		if (allowance)
			err = timeline_write(&job->writer, &findings->steps.items[*next], allowance,
					     &parcel.json);
		else
			json_raw(&parcel.json, NULL, "null");
	}
	json_close(&parcel.json, ']');
	return parcel_close(&parcel, err, id, out);
}

/* The page's numbers cannot hold a time since 1970. */
static uint64_t session_origin_ns(const struct session *session)
{
	return common_offset_ns(session, 0) + session->jobs.items[0]->job->trace->first_ns;
}

static int write_job(struct session *session, size_t number, struct json_out *json, FILE *out)
{
	struct findings *findings = session->jobs.items[number];
	struct job_export job = { .number = number };
	int err = plan_make(session, findings, &job.plan);

	err = err ?: timeline_writer_init(&job.writer, findings, &job.plan);
	json_open(json, NULL, '{');
	err = err ?: summary_write(findings, common_offset_ns(session, number) - session_origin_ns(session), json) ?: flame_write(findings, json);
	json_bool(json, "linedUp", session->ranks->all.items[number].is_lined_up);
	json_integer(json, "typical", (int64_t)job.plan.typical);
	json_integer(json, "threadsLeftOut", (int64_t)job.writer.threads_left_out);
	json_open(json, "allowances", '[');
	for (size_t i = 0; !err && i < findings->steps.count; i++)
		json_integer(json, NULL, job.plan.allowances[i]);
	json_close(json, ']');
	json_open(json, "parcels", '[');
	for (size_t next = 0; !err && next < findings->steps.count;) {
		json_integer(json, NULL, (int64_t)next);
		err = write_timeline_parcel(&job, &next, out);
	}
	json_close(json, ']');
	json_close(json, '}');
	timeline_writer_free(&job.writer);
	findings_release(findings);
	free(job.plan.allowances);
	return err;
}

static int write_conclusion(const struct session *session, struct json_out *json)
{
	char *text = NULL;
	size_t size;
	FILE *file = open_memstream(&text, &size);
	int err;

	if (!file)
		return -ENOMEM;
	ranks_print(session, &(struct report_options){ .is_verbose = true }, file);
	err = fclose(file) || !text ? -ENOMEM : 0;
	if (!err)
		json_text(json, "conclusion", text);
	free(text);
	return err;
}

static void write_session(const struct session *session, struct json_out *json)
{
	const struct findings *culprit = ranks_culprit(session);

	json_text(json, "version", MSPROF_VERSION);
	VEC_FOR(job, session->jobs) {
		if (*job == culprit)
			json_integer(json, "culprit", job - session->jobs.items);
	}
	json_bool(json, "complete", session->complete);
	json_integer(json, "lostEvents", (int64_t)session->lost_events);
	json_open(json, "kinds", '[');
	for (unsigned kind = 0; kind < CELL_KINDS; kind++)
		json_text(json, NULL, cell_kind_name(kind));
	json_close(json, ']');
	json_open(json, "notes", '[');
	VEC_FOR(note, session->notes)
		json_text(json, NULL, *note);
	json_close(json, ']');
}

int export_html(struct session *session, FILE *out)
{
	struct parcel summary;
	int err = parcel_open(&summary);

	if (err)
		return err;
	fputs((const char *)html_page, out);
	json_open(&summary.json, NULL, '{');
	write_session(session, &summary.json);
	err = write_conclusion(session, &summary.json);
	json_open(&summary.json, "jobs", '[');
	for (size_t i = 0; !err && i < session->jobs.count; i++)
		err = write_job(session, i, &summary.json, out);
	json_close(&summary.json, ']');
	json_close(&summary.json, '}');
	return parcel_close(&summary, err, "summary", out);
}
