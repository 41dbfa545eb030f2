#include "user/export/rank_folders.h"

#include <ctype.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "analysis/export/ascend/ascend.h"
#include "analysis/export/scene/scene.h"
#include "analysis/support/parallel.h"
#include "analysis/support/text.h"
#include "user/cli/messages.h"

#define OUTPUT_FOLDER "ASCEND_PROFILER_OUTPUT"
#define MAX_HOST_NAME 64
#define WIDE_BOUNDS 0.3

struct ranks {
	const struct session *session;
	const struct folder *parent;
	const struct export_request *request;
};

struct rank_file {
	const struct ascend_rank *rank;
	ascend_writer *write;
};

struct staged_rank {
	struct staged_export files[2 + ASCEND_FILES];
	size_t count;
};

static int fill(const void *context, FILE *out)
{
	const struct rank_file *file = context;

	return file->write ? file->write(file->rank, out) : 0;
}

static int stage(const struct folder *folder, const char *name, const struct ascend_rank *rank,
		 ascend_writer *write, struct staged_rank *staged)
{
	int err = folder_stage(folder, name, fill, &(struct rank_file){ rank, write },
			       &staged->files[staged->count]);

	staged->count += !err;
	return err;
}

/* A capture may come from anywhere, so its host's name must not steer a path. */
static void name_host(const struct trace *trace, char name[MAX_HOST_NAME + 1])
{
	const char *host = trace_property(trace, PROPERTY_HOST);

	snprintf(name, MAX_HOST_NAME + 1, "%s", host && *host ? host : "host");
	for (char *at = name; *at; at++) {
		if (!isalnum((unsigned char)*at) && (at == name || !strchr("-.", *at)))
			*at = '_';
	}
}

/* <worker>_<pid>_<YYYYmmddHHMMSSmmm>_ascend_pt, with the time at which the export begins. */
static void name_folder(const struct findings *findings, const struct export_request *request,
			char name[NAME_MAX + 1])
{
	const struct job *job = findings->job;
	uint64_t epoch_ns = scene_extent(findings).start_ns + epoch_offset_ns(job->trace);
	time_t seconds = (time_t)(epoch_ns / NS_PER_S);
	char host[MAX_HOST_NAME + 1], stamp[16], worker[NAME_MAX + 1], tail[48];
	struct tm calendar = { 0 };
	int tail_length;

	(request->is_mindspore ? gmtime_r : localtime_r)(&seconds, &calendar);
	strftime(stamp, sizeof(stamp), "%Y%m%d%H%M%S", &calendar);
	tail_length = snprintf(tail, sizeof(tail), "_%u_%s%03u_ascend_%s", job->pid, stamp,
			       (unsigned)(epoch_ns % NS_PER_S / NS_PER_MS),
			       request->is_mindspore ? "ms" : "pt");
	name_host(job->trace, host);
	/* The vendor's longest worker name does not fit into a file name with the rest. */
	snprintf(worker, sizeof(worker) - tail_length, "%s", request->worker_name ?: host);
	text_trim_partial(worker);
	memcpy(stpcpy(name, worker), tail, tail_length + 1);
}

static int write_files(const struct folder *folder, const char *info,
		       const struct ascend_rank *rank)
{
	struct ascend_file files[ASCEND_FILES];
	size_t count = ascend_output_files(rank->findings, files);
	struct staged_rank staged = { .count = 0 };
	struct folder outputs;
	int err = folder_add(folder, OUTPUT_FOLDER, &outputs);

	if (err)
		return err;
	err = stage(folder, info, rank, ascend_profiler_info, &staged);
	if (!err)
		err = stage(folder, "profiler_metadata.json", rank, ascend_profiler_metadata,
			    &staged);
	for (size_t i = 0; !err && i < count; i++)
		err = stage(&outputs, files[i].name, rank, files[i].write, &staged);
	err = staged_exports_end(staged.files, staged.count, err);
	if (err)
		folder_undo(folder, OUTPUT_FOLDER, &outputs);
	close(outputs.fd);
	return err;
}

static int write_rank(void *context, size_t index)
{
	const struct ranks *ranks = context;
	struct ascend_rank rank = { ranks->session, ranks->session->jobs.items[index],
				    ranks->request->pretty };
	char name[NAME_MAX + 1], info[48] = "profiler_info.json";
	int number = job_rank(rank.findings->job), err;
	struct folder folder;

	name_folder(rank.findings, ranks->request, name);
	if (number >= 0)
		snprintf(info, sizeof(info), "profiler_info_%d.json", number);
	err = folder_add(ranks->parent, name, &folder);
	if (err)
		return err;
	err = write_files(&folder, info, &rank);
	if (err)
		folder_undo(ranks->parent, name, &folder);
	else
		progress("Wrote %s", folder.path);
	close(folder.fd);
	return err;
}

/* The vendor's tools would say nothing of either. */
static void warn_of_misreadings(const struct session *session, const struct findings *findings)
{
	const struct job *job = findings->job;

	if (session->jobs.count > 1 && job_rank(job) < 0)
		warn_user("pid %u has neither RANK nor RANK_ID in its environment, so "
			  "`msprof-analyze cluster` will leave it out",
			  job->pid);
	if (findings->starved_high - findings->starved_low > WIDE_BOUNDS)
		warn_user("pid %u was starved for anything from %s to %s of the time, so its Free "
			  "(%s) and Computing are only guesses; `report` says what was missing",
			  job->pid, percent_words(findings->starved_low).text,
			  percent_words(findings->starved_high).text,
			  percent_words(findings->starved_fraction).text);
}

/* The jobs of a long capture take turns with its one window. */
static unsigned workers_for(const struct ranks *ranks)
{
	VEC_FOR(capture, ranks->session->captures) {
		if ((*capture)->windows && (*capture)->jobs.count > 1)
			return 1;
	}
	return ranks->request->workers;
}

/* Each worker keeps a rank's files open, and a large host's would pass the usual soft limit. */
static int write_ranks(struct ranks *ranks)
{
	struct rlimit files;
	int err;

	getrlimit(RLIMIT_NOFILE, &files);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
	err = parallel_for(ranks->session->jobs.count, workers_for(ranks), write_rank, ranks);
	setrlimit(RLIMIT_NOFILE, &files);
	return err;
}

int rank_folders_write(struct session *session, const struct folder *parent,
		       const struct export_request *request)
{
	struct ranks ranks = { session, parent, request };

	if (!session->jobs.count)
		return fail("%s holds no NPU job, so there is no rank to export; its counters "
			    "go into the db format",
			    session->captures.items[0]->path);
	VEC_FOR(findings, session->jobs)
		warn_of_misreadings(session, *findings);
	return write_ranks(&ranks);
}
