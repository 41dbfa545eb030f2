#include "analysis/verdict/session.h"

#include <inttypes.h>

#include "analysis/ranks/ranks.h"
#include "analysis/support/text.h"

static int finish(struct capture *capture, struct analyser *analyser, int err)
{
	err = err ?: analyser_finish(analyser, capture->windows, &capture->jobs);
	if (!err && analyser->options->selects_steps && !capture->jobs.count)
		err = -ERANGE;
	analyser_free(analyser);
	return err;
}

int capture_analyse(struct capture *capture, const struct findings_options *options)
{
	struct analyser analyser = { capture->trace, .options = options };

	return finish(capture, &analyser, analyser_learn(&analyser, ALL_TIME));
}

int capture_load(const char *path, const struct findings_options *options, struct capture **out)
{
	struct capture *capture = calloc(1, sizeof(*capture));
	int err = -ENOMEM;

	if (capture && (capture->path = text_printable(path, strlen(path))) &&
	    (capture->trace = trace_new())) {
		struct analyser analyser = { capture->trace, .options = options };
		FILE *file = fopen(path, "re");

		err = file ? windows_read(file, capture->trace, &capture->condition, analyser_learn,
					  &analyser, &capture->windows)
			   : -errno;
		err = finish(capture, &analyser, err);
	}
	if (err) {
		capture_free(capture);
		return err;
	}
	*out = capture;
	return 0;
}

void capture_free(struct capture *capture)
{
	if (!capture)
		return;
	VEC_FOR(findings, capture->jobs)
		findings_free(*findings);
	VEC_FREE(capture->jobs);
	windows_free(capture->windows);
	trace_free(capture->trace);
	free(capture->path);
	free(capture);
}

int session_add(struct session *session, struct capture *capture)
{
	if (VEC_PUSH(session->captures, capture)) {
		capture_free(capture);
		return -ENOMEM;
	}
	VEC_FOR(findings, capture->jobs) {
		if (VEC_PUSH(session->jobs, *findings))
			return -ENOMEM;
	}
	return 0;
}

static int note_capture(struct session *session, const struct capture *capture)
{
	const struct trace *trace = capture->trace;
	int err = 0;

	if (!capture->condition.finished)
		err = notes_add(&session->notes,
				"%s is incomplete: its recorder was killed, its disk was full "
				"or it was cut short. All up to that point is used.",
				capture->path);
	if (!err && capture->condition.damaged_chunks)
		err = notes_add(&session->notes,
				"%s has %zu damaged chunks, whose time counts as unknown. Copy "
				"the file again if you can.",
				capture->path, capture->condition.damaged_chunks);
	if (!err && trace->lost_events)
		err = notes_add(
			&session->notes,
			"%" PRIu64
			" events were lost, and their time counts as unknown. Raise --buffer-size.",
			trace->lost_events);
	VEC_FOR(note, trace->notes) {
		if (!err)
			err = notes_add(&session->notes, "%s", trace_text(trace, *note));
	}
	return err;
}

static int note_job(struct session *session, const struct findings *findings)
{
	const struct job *job = findings->job;
	char label[32] = "";
	int err = 0;

	if (session->jobs.count > 1)
		snprintf(label, sizeof(label), "pid %u: ", job->pid);
	VEC_FOR(note, job->notes) {
		if (!err)
			err = notes_add(&session->notes, "%s%s", label,
					trace_text(job->trace, *note));
	}
	VEC_FOR(note, findings->notes) {
		if (!err)
			err = notes_add(&session->notes, "%s%s", label, *note);
	}
	return err;
}

static uint64_t order_of(const struct job *job)
{
	return key_pair(job_rank(job),
			job->host_devices.count ? job->host_devices.items[0] : UINT32_MAX);
}

static int by_rank(const void *a, const void *b)
{
	const struct job *first = (*(struct findings *const *)a)->job;
	const struct job *second = (*(struct findings *const *)b)->job;
	int order = COMPARE(order_of(first), order_of(second));

	if (!order)
		order = COMPARE(first->pid, second->pid);
	return order ? order : COMPARE(first->attached_ns, second->attached_ns);
}

int session_conclude(struct session *session)
{
	int err;

	VEC_SORT(session->jobs, by_rank);
	err = ranks_conclude(session);
	VEC_FOR(findings, session->jobs)
		findings_release(*findings);
	session->complete = true;
	VEC_FOR(capture, session->captures) {
		session->lost_events += (*capture)->trace->lost_events;
		session->complete &=
			(*capture)->condition.finished && !(*capture)->condition.damaged_chunks;
		if (!err)
			err = note_capture(session, *capture);
	}
	VEC_FOR(findings, session->jobs) {
		if (!err)
			err = note_job(session, *findings);
	}
	return err;
}

void session_free(struct session *session)
{
	ranks_free(session->ranks);
	session->ranks = NULL;
	VEC_FOR(capture, session->captures)
		capture_free(*capture);
	VEC_FREE(session->captures);
	VEC_FREE(session->jobs);
	notes_free(&session->notes);
}
