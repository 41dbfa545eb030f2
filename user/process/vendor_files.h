/* Where the vendor's libraries are. */
#pragma once

#include <sys/types.h>

/*
 * Visits each one that process `pid` maps or, if that is 0, that is installed under `root` or on
 * LD_LIBRARY_PATH. These are only for reading, never for loading.
 */
void vendor_files_visit(const char *root, pid_t pid,
			void (*visit)(void *context, const char *name, const char *open_path),
			void *context);
