#include "user/process/vendor_files.h"

#include <glob.h>
#include <limits.h>
#include <stdio.h>

#include "hal/abi/symbols.h"
#include "user/process/maps.h"

typedef void (*visitor)(void *context, const char *name, const char *open_path);

static void visit_installed(const char *root, const char *library, visitor visit, void *context)
{
	static const char *const folders[] = { "driver/lib64/driver", "lib64", "*/lib64",
					       "ascend-toolkit/latest/lib64" };
	char pattern[PATH_MAX];
	glob_t found;

	for (size_t i = 0; i < ARRAY_SIZE(folders); i++) {
		snprintf(pattern, sizeof(pattern), "%s/%s/%s", root, folders[i], library);
		if (glob(pattern, 0, NULL, &found))
			continue;
		for (size_t at = 0; at < found.gl_pathc; at++)
			visit(context, library, found.gl_pathv[at]);
		globfree(&found);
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
