/* Writes exports where the user wants them. These functions tell their failures. */
#pragma once

#include "analysis/export/conceal.h"
#include "analysis/export/folded.h"

enum export_format {
	EXPORT_ASCEND = 0x1,
	EXPORT_DB = 0x2,
	EXPORT_HTML = 0x4,
	EXPORT_FOLDED = 0x8,
	EXPORT_PERFETTO = 0x10,
};

struct export_request {
	unsigned formats; /* enum export_format, or'ed */
	struct findings_options findings;
	const char *worker_name; /* NULL: the host's name */
	enum folded_weight weight;
	enum concealment concealment;
	bool is_mindspore;
	bool pretty;
	bool replaces;
	bool is_growing; /* its recorder still runs, so the capture's open end is no damage */
	unsigned workers; /* as for parallel_for() */
};

/* Its enum export_format, or 0. */
unsigned export_format_named(const char *name);

/*
 * Exports one capture into a folder, which is made if it is missing. Single files are named after
 * the capture. Returns -ERANGE, untold, if the capture has none of the selected steps.
 */
int export_capture(const char *path, const char *folder, const struct export_request *request);
/* `output` is a folder or, for one format of a single file, also that file or "-" for stdout. */
int export_session(struct session *session, const char *output,
		   const struct export_request *request);
