#include "user/export/export.h"

#include <inttypes.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/export/db/db.h"
#include "analysis/export/folded.h"
#include "analysis/export/html/html.h"
#include "analysis/export/perfetto/perfetto.h"
#include "analysis/support/text.h"
#include "user/cli/captures.h"
#include "user/cli/messages.h"
#include "user/cli/streams.h"
#include "user/export/rank_folders.h"

/* Leaves room for the steps and the format in a file's name. */
#define MAX_STEM 180

struct format {
	const char *name, *suffix;
	enum export_format bit;
	/* NULL: a folder for each rank. */
	int (*write)(struct session *session, const struct export_request *request, FILE *file);
	bool streams;
};

static int write_db(struct session *session, const struct export_request *request, FILE *file)
{
	(void)request;
	return export_db(session, file);
}

static int write_html(struct session *session, const struct export_request *request, FILE *file)
{
	(void)request;
	return export_html(session, file);
}

static int write_folded(struct session *session, const struct export_request *request, FILE *file)
{
	return export_folded(session, request->weight, file);
}

static int write_perfetto(struct session *session, const struct export_request *request, FILE *file)
{
	(void)request;
	return export_perfetto(session, file);
}

static const struct format formats[] = {
	{ "ascend", "ascend", EXPORT_ASCEND, NULL, false },
	{ "db", "db", EXPORT_DB, write_db, false },
	{ "html", "html", EXPORT_HTML, write_html, true },
	{ "folded", "folded", EXPORT_FOLDED, write_folded, true },
	{ "perfetto", "pftrace", EXPORT_PERFETTO, write_perfetto, true },
	{ 0 },
};

struct single_file {
	struct session *session;
	const struct format *format;
	const struct export_request *request;
};

static int write_single_file(const void *context, FILE *file)
{
	const struct single_file *single = context;

	return single->format->write(single->session, single->request, file);
}

static int export_file(struct session *session, const struct format *format,
		       const struct export_request *request, const struct folder *folder,
		       const char *name)
{
	int err = folder_write(folder, name, write_single_file,
			       &(struct single_file){ session, format, request });

	if (!err)
		progress("Wrote %s%s", folder->path, name);
	return err;
}

/* "run.html", or "run.steps-3-5.html". */
static void name_file(const struct session *session, const struct export_request *request,
		      const struct format *format, char name[NAME_MAX + 1])
{
	const struct findings_options *selection = &request->findings;
	/* A capture's name may hold its host's. */
	const char *capture = request->concealment == CONCEAL_ALL
				      ? "redacted"
				      : basename(session->captures.items[0]->path);
	const char *suffix = strstr(capture, CAPTURE_SUFFIX);
	char stem[MAX_STEM], steps[64] = "";

	snprintf(stem, sizeof(stem), "%.*s", (int)(suffix ? suffix - capture : MAX_STEM), capture);
	text_trim_partial(stem);
	if (selection->selects_steps && selection->last_step >= INT32_MAX)
		snprintf(steps, sizeof(steps), ".steps-from-%" PRId64, selection->first_step);
	else if (selection->selects_steps)
		snprintf(steps, sizeof(steps), ".steps-%" PRId64 "-%" PRId64, selection->first_step,
			 selection->last_step);
	snprintf(name, NAME_MAX + 1, "%s%s.%.8s", stem, steps, format->suffix);
}

static int export_into(struct session *session, const char *path,
		       const struct export_request *request)
{
	char name[NAME_MAX + 1];
	struct folder folder;
	int err = folder_open(path, request->replaces, &folder);

	if (err)
		return err;
	for (const struct format *format = formats; format->name; format++) {
		if (err || !(request->formats & format->bit))
			continue;
		name_file(session, request, format, name);
		err = format->write ? export_file(session, format, request, &folder, name)
				    : rank_folders_write(session, &folder, request);
	}
	close(folder.fd);
	return err;
}

static int export_as(struct session *session, const struct format *format, const char *path,
		     const struct export_request *request)
{
	struct folder folder;
	const char *name;
	int err = folder_open_parent(path, request->replaces, &folder, &name);

	if (err)
		return err;
	err = export_file(session, format, request, &folder, name);
	close(folder.fd);
	return err;
}

static int export_to_stdout(struct session *session, const struct format *format,
			    const struct export_request *request)
{
	int err;

	if (!format || !format->streams)
		return fail("only html, folded or perfetto can go to stdout; give a path with -o");
	err = format->write(session, request, stdout);
	return stdout_finish("the export") ?: err;
}

static bool names_folder(const char *path)
{
	struct stat status;

	return path[strlen(path) - 1] == '/' ||
	       (stat(path, &status) == 0 && S_ISDIR(status.st_mode));
}

int export_session(struct session *session, const char *output,
		   const struct export_request *request)
{
	const struct format *single = NULL;
	int err = session_conceal(session, request->concealment);

	if (err)
		return err;
	for (const struct format *format = formats; format->name; format++) {
		if (request->formats == format->bit && format->write)
			single = format;
	}
	if (strcmp(output, "-") == 0 || strcmp(output, "/dev/stdout") == 0)
		return export_to_stdout(session, single, request);
	return single && !names_folder(output) ? export_as(session, single, output, request)
					       : export_into(session, output, request);
}

int export_capture(const char *path, const char *folder, const struct export_request *request)
{
	struct session session = { 0 };
	struct capture *capture;
	int err = capture_load(path, &request->findings, &capture);

	if (err)
		return err == -ERANGE ? err : capture_tell_failure(path, err);
	capture->condition.finished |= request->is_growing;
	err = session_add(&session, capture);
	if (!err)
		err = session_conclude(&session);
	if (!err && request->formats)
		err = session_conceal(&session, request->concealment)
			      ?: export_into(&session, folder, request);
	session_free(&session);
	return err;
}

unsigned export_format_named(const char *name)
{
	for (const struct format *format = formats; format->name; format++) {
		if (strcasecmp(name, format->name) == 0 || strcasecmp(name, format->suffix) == 0)
			return format->bit;
	}
	return 0;
}
