/*
 * Whatever events a capture holds, through the analysis, the reports and the exports. The input
 * is events as they are in memory, each followed by its data, with the time since the one before.
 */
#include "analysis/export/ascend/ascend.h"
#include "analysis/export/db/db.h"
#include "analysis/export/folded.h"
#include "analysis/export/html/html.h"
#include "analysis/report/report.h"
#include "tests/fuzz/fuzz.h"

static void feed(struct trace *trace, const uint8_t *data, size_t size)
{
	uint64_t now_ns = NS_PER_S;
	struct event event;

	while (size >= sizeof(event)) {
		memcpy(&event, data, sizeof(event));
		data += sizeof(event);
		size -= sizeof(event);
		event.time_ns = now_ns += (uint32_t)event.time_ns;
		event.kind %= EVENT_KINDS;
		event.data_size = MIN(event.data_size % EVENT_MAX_DATA, size);
		sink_take(trace_sink(trace), &event, data);
		data += event.data_size;
		size -= event.data_size;
	}
}

static void export_ranks(const struct session *session, FILE *out)
{
	VEC_FOR(findings, session->jobs) {
		struct ascend_rank rank = { .session = session, .findings = *findings };
		struct ascend_file files[ASCEND_FILES];
		size_t count = ascend_output_files(*findings, files);

		ascend_profiler_info(&rank, out);
		ascend_profiler_metadata(&rank, out);
		for (size_t i = 0; i < count; i++) {
			if (files[i].write)
				files[i].write(&rank, out);
		}
	}
}

static void export_database(struct session *session)
{
	FILE *file = fdopen(memfd_create("db", MFD_CLOEXEC), "r+");

	export_db(session, file);
	fclose(file);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct capture *capture = calloc(1, sizeof(*capture));
	FILE *out = fopen("/dev/null", "we");
	struct session session = { 0 };

	if (!capture || !out || !(capture->trace = trace_new()) ||
	    !(capture->path = strdup("fuzz")))
		abort();
	feed(capture->trace, data, size);
	if (capture_analyse(capture, &(struct findings_options){ 0 }))
		capture_free(capture);
	else if (!session_add(&session, capture) && !session_conclude(&session)) {
		report_text(&session, &(struct report_options){ 0 }, out);
		report_json(&session, &(struct report_options){ 0 }, out);
		export_folded(&session, WEIGHT_STARVED, out);
		export_folded(&session, WEIGHT_TOTAL, out);
		export_html(&session, out);
		export_ranks(&session, out);
		export_database(&session);
	}
	session_free(&session);
	fclose(out);
	return 0;
}
