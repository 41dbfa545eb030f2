#include "user/cli/captures.h"

#include "user/cli/messages.h"

static int explain(const char *path, int err)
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
	case -ENOMEM:
		return err;
	default:
		return fail("cannot read %s: %s; check the path", path, strerror(-err));
	}
}

int captures_load(char *const *paths, size_t count, const struct findings_options *options,
		  struct session *session)
{
	for (size_t i = 0; i < count; i++) {
		struct capture *capture;
		int err = capture_load(paths[i], options, &capture);

		if (!err)
			err = session_add(session, capture);
		if (err)
			return explain(paths[i], err);
	}
	return session_conclude(session);
}
