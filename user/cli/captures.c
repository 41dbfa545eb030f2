#include "user/cli/captures.h"

#include <fts.h>
#include <sys/stat.h>

#include "analysis/support/parallel.h"
#include "user/cli/messages.h"

struct load {
	char *path;
	const struct findings_options *options;
	struct capture *capture;
	int err;
};

struct loads {
	VEC(struct load) list;
	struct map known_files;
};

int capture_tell_failure(const char *path, int err)
{
	switch (err) {
	case -ENOEXEC:
		return fail("%s is not a capture; give a " CAPTURE_SUFFIX
			    " file that `msprof-bpf record` wrote",
			    path);
	case -EPROTONOSUPPORT:
		return fail("%s was written by a later release; upgrade msprof-bpf to read it",
			    path);
	case -ERANGE:
		return fail("%s has none of the steps given to --steps; `report` without it shows "
			    "those it has",
			    path);
	case -EACCES:
		return fail("cannot read %s: permission denied. A capture is private to the user "
			    "who recorded it; run as that user, or have them chmod it",
			    path);
	case -ESTALE:
		return fail("%s changed while it was being read; try again", path);
	case -ENOMEM:
		return err;
	default:
		return fail("cannot read %s: %s; check the path", path, strerror(-err));
	}
}

/* A capture that is named twice would count as two ranks. */
static int add_file(struct loads *loads, const char *path, const struct stat *status)
{
	uint64_t *known = map_insert(&loads->known_files,
				     hash_mix(hash_mix(0, status->st_dev), status->st_ino));
	struct load load = { 0 };

	if (known && (*known)++)
		return 0;
	load.path = strdup(path);
	if (known && load.path && !VEC_PUSH(loads->list, load))
		return 0;
	free(load.path);
	return -ENOMEM;
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

static bool is_capture(const FTSENT *entry, struct stat *status)
{
	const char *suffix = strrchr(entry->fts_name, '.');

	return suffix && strcmp(suffix, CAPTURE_SUFFIX) == 0 &&
	       stat(entry->fts_path, status) == 0 && S_ISREG(status->st_mode);
}

static int add_folder(struct loads *loads, char *path)
{
	FTS *tree = fts_open((char *[]){ path, NULL }, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR,
			     by_name);
	int err = tree ? 0 : capture_tell_failure(path, -errno);
	bool found = false;
	struct stat status;

	for (const FTSENT *entry; !err && (entry = fts_read(tree));) {
		if (entry->fts_info == FTS_DNR && entry->fts_level == FTS_ROOTLEVEL) {
			err = capture_tell_failure(path, -entry->fts_errno);
		} else if (entry->fts_info == FTS_DNR) {
			warn_user("cannot look into %s: %s", entry->fts_path,
				  strerror(entry->fts_errno));
		} else if (is_capture(entry, &status)) {
			found = true;
			err = add_file(loads, entry->fts_path, &status);
		}
	}
	if (tree)
		fts_close(tree);
	return err || found ? err
			    : fail("%s holds no *" CAPTURE_SUFFIX
				   " file; give a capture, or a folder of them",
				   path);
}

static int add_path(struct loads *loads, char *path)
{
	struct stat status;

	if (stat(path, &status))
		return capture_tell_failure(path, -errno);
	return S_ISDIR(status.st_mode) ? add_folder(loads, path) : add_file(loads, path, &status);
}

static int load_one(void *context, size_t index)
{
	struct load *load = (struct load *)context + index;

	load->err = capture_load(load->path, load->options, &load->capture);
	/* Another capture may have the selected steps. */
	return load->err == -ERANGE ? 0 : load->err;
}

/* Takes over every capture, also after a failure. */
static int gather(struct loads *loads, struct session *session)
{
	int err = 0;

	VEC_FOR(load, loads->list) {
		if (load->capture)
			load->err = session_add(session, load->capture);
		if (!err && load->err && load->err != -ERANGE)
			err = capture_tell_failure(load->path, load->err);
	}
	VEC_FOR(load, loads->list) {
		if (err || load->err != -ERANGE)
			continue;
		if (session->captures.count)
			warn_user("%s has none of the steps given to --steps, and is left out",
				  load->path);
		else
			err = capture_tell_failure(load->path, load->err);
	}
	return err ? err : session_conclude(session);
}

int captures_open(const struct capture_arguments *arguments, struct session *session)
{
	struct loads loads = { 0 };
	int err = 0;

	for (size_t i = 0; !err && i < arguments->path_count; i++)
		err = add_path(&loads, arguments->paths[i]);
	VEC_FOR(load, loads.list)
		load->options = &arguments->findings;
	if (!err) {
		parallel_for(loads.list.count, arguments->workers, load_one, loads.list.items);
		err = gather(&loads, session);
	}
	VEC_FOR(load, loads.list)
		free(load->path);
	VEC_FREE(loads.list);
	map_free(&loads.known_files);
	return err;
}

int captures_load(char *const *paths, size_t count, const struct findings_options *options,
		  struct session *session)
{
	struct capture_arguments arguments = { paths, count, *options, 0 };

	return captures_open(&arguments, session);
}
