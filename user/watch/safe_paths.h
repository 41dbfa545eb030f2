/*
 * `watch` opens its paths again and again with nobody looking, so it is stricter than
 * private_files.h: it follows no link at all, and can ask that no other user controls a path.
 */
#pragma once

#include <sys/stat.h>

#include "analysis/report/wording.h"

enum folder_flags {
	FOLDER_CREATE = 1, /* make what is missing, private to the user behind sudo */
	FOLDER_TRUSTED = 2, /* no other user may be able to replace it or any folder above */
};

/* Follows no link. Returns a descriptor, or -errno with the cause and the remedy in `why`. */
int safe_open_folder(const char *path, unsigned flags, struct sentence *why);
/* Whether no one but root and the user behind sudo can change it; else says so in `why`. */
bool safe_from_others(const struct stat *status, const char *path, struct sentence *why);

/* Opens or makes a plain file that is ours alone. Returns a descriptor or -errno. */
int safe_open_own_file(int folder, const char *name);
/*
 * Takes a lock that lasts until the descriptor is closed or we end, however that happens.
 * Returns the descriptor, -EBUSY with the pid of whoever has it in `holder`, or another -errno.
 */
int safe_lock(int folder, const char *name, pid_t *holder);
/* Readers see the old text or the new one. The caller must hold a lock for the name. */
int safe_replace_file(int folder, const char *name, const char *text, size_t size);
