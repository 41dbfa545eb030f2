/* Where the vendor's libraries are. These are only for reading, never for loading. */
#pragma once

#include "user/process/elf_file.h"

typedef void (*vendor_file_visitor)(void *context, const char *name, const char *open_path);

/* Whether vendor_open() would find a library of the driver's: 0, -ENOENT or -ETIMEDOUT. */
int vendor_files_check(const char *root, const char *library);
/*
 * Visits each one that process `pid` maps or, if that is 0, that is installed under `root` or on
 * LD_LIBRARY_PATH.
 */
void vendor_files_visit(const char *root, pid_t pid, vendor_file_visitor visit, void *context);
/* Visits what may be loaded for the installed library `elf`, which is at `path`. */
void vendor_dependencies_visit(const char *root, const char *path, struct elf_file *elf,
			       vendor_file_visitor visit, void *context);
