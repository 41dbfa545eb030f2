#include "user/process/vendor_files.h"

#include <glob.h>
#include <limits.h>
#include <stdio.h>

#include "hal/abi/symbols.h"
#include "user/process/maps.h"

typedef void (*visitor)(void *context, const char *name, const char *open_path);

static void visit_matches(const char *pattern, const char *library, visitor visit, void *context)
{
	glob_t found;

	if (glob(pattern, 0, NULL, &found))
		return;
	/* CANN ships empty libraries of the same names to link against. */
	for (size_t i = 0; i < found.gl_pathc; i++) {
		if (!strstr(found.gl_pathv[i], "/stub/") && !strstr(found.gl_pathv[i], "/devlib/"))
			visit(context, library, found.gl_pathv[i]);
	}
	globfree(&found);
}

static void visit_installed(const char *root, const char *library, visitor visit, void *context)
{
	static const char *const folders[] = {
		"driver/lib64/driver",		 ".", "lib*", "*/lib64", "*/*/lib64",
		"ascend-toolkit/*/*-linux/lib64"
	};
	const char *path = getenv("LD_LIBRARY_PATH");
	char pattern[PATH_MAX];

	for (size_t i = 0; i < ARRAY_SIZE(folders); i++) {
		snprintf(pattern, sizeof(pattern), "%s/%s/%s", root, folders[i], library);
		visit_matches(pattern, library, visit, context);
	}
	for (size_t length; path && *path; path += length + (path[length] == ':')) {
		length = strcspn(path, ":");
		snprintf(pattern, sizeof(pattern), "%.*s/%s", (int)length, path, library);
		visit_matches(pattern, library, visit, context);
	}
}

void vendor_files_visit(const char *root, pid_t pid, visitor visit, void *context)
{
	char path[MAPPING_PATH_SIZE];
	struct maps maps = { 0 };

	if (pid && maps_read(pid, &maps))
		return;
	for (const char *const *library = vendor_libraries; *library; library++) {
		if (!pid)
			visit_installed(root, *library, visit, context);
		VEC_FOR(mapping, maps.mappings) {
			if (!mapping_is(mapping, *library))
				continue;
			mapping_path(&maps, mapping, path);
			visit(context, *library, path);
			break;
		}
	}
	maps_free(&maps);
}
