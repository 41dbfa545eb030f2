#include "user/process/vendor_files.h"

#include <elf.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>

#include "analysis/support/map.h"
#include "analysis/support/text.h"
#include "hal/abi/symbols.h"
#include "hal/live/vendor.h"
#include "user/cli/invoker.h"

#define MAX_DEPENDENCIES 64
#define MATCHES_SIZE (8 * PATH_MAX)

struct search {
	const char *library;
	vendor_file_visitor visit;
	void *context;
};

/* Each path ends with a NUL. */
static ssize_t run_glob(const struct proxy_arguments *arguments)
{
	size_t used = 0;
	glob_t found;

	if (glob(arguments->input, 0, NULL, &found))
		return 0;
	for (size_t i = 0; i < found.gl_pathc; i++) {
		size_t size = strlen(found.gl_pathv[i]) + 1;

		if (size > arguments->output_size - used)
			break;
		memcpy((char *)arguments->output + used, found.gl_pathv[i], size);
		used += size;
	}
	globfree(&found);
	return (ssize_t)used;
}

/* `folder` is a pattern below `top`, which is what may hang. */
static void visit_matches(const struct search *search, const char *top, const char *folder)
{
	char pattern[PATH_MAX], matches[MATCHES_SIZE];
	ssize_t size;

	if (snprintf(pattern, sizeof(pattern), "%s/%s%s", top, folder, search->library) >= PATH_MAX)
		return;
	size = proxy_call(&(struct proxy_call){
		.run = run_glob,
		.input = pattern,
		.input_size = strlen(pattern) + 1,
		.output = matches,
		.output_size = sizeof(matches),
		.resource = { RESOURCE_FOLDER, hash_bytes(top, strlen(top)), top },
	});
	/* CANN ships empty libraries of the same names to link against. */
	for (const char *path = matches; path < matches + MAX(size, 0); path += strlen(path) + 1) {
		if (!strstr(path, "/stub/") && !strstr(path, "/devlib/"))
			search->visit(search->context, search->library, path);
	}
}

/* `origin` is what $ORIGIN stands for. */
static void visit_search_path(const struct search *search, const char *path, const char *origin)
{
	char folder[PATH_MAX];

	for (size_t length; path && *path; path += length + (path[length] == ':')) {
		size_t skipped = text_starts_with(path, "$ORIGIN")     ? strlen("$ORIGIN")
				 : text_starts_with(path, "${ORIGIN}") ? strlen("${ORIGIN}")
								       : 0;

		length = strcspn(path, ":");
		snprintf(folder, sizeof(folder), "%s%.*s", skipped ? origin : "",
			 (int)(length - skipped), path + skipped);
		visit_matches(search, folder, "");
	}
}

static void visit_installed(const struct search *search, const char *root)
{
	static const char *const folders[] = {
		"driver/lib64/driver/",		  "./", "lib*/", "*/lib64/", "*/*/lib64/",
		"ascend-toolkit/*/*-linux/lib64/"
	};

	for (size_t i = 0; i < ARRAY_SIZE(folders); i++)
		visit_matches(search, root, folders[i]);
	visit_search_path(search, invoker_variable("LD_LIBRARY_PATH"), ".");
}

struct driver_library {
	char root[PATH_MAX], name[NAME_MAX + 1];
};

static ssize_t run_find(const struct proxy_arguments *arguments)
{
	const struct driver_library *library = arguments->input;
	char path[PATH_MAX];

	return vendor_find(library->root, library->name, path) ? 0 : -ENOENT;
}

int vendor_files_check(const char *root, const char *library)
{
	struct driver_library sought = { 0 };

	snprintf(sought.root, sizeof(sought.root), "%s", root);
	snprintf(sought.name, sizeof(sought.name), "%s", library);
	return (int)proxy_call(&(struct proxy_call){
		.run = run_find,
		.input = &sought,
		.input_size = sizeof(sought),
		.resource = { RESOURCE_FOLDER, hash_bytes(root, strlen(root)), root },
	});
}

void vendor_files_visit(const char *root, pid_t pid, vendor_file_visitor visit, void *context)
{
	char path[MAPPING_PATH_SIZE];
	struct maps maps = { 0 };

	if (pid && maps_read(pid, &maps))
		return;
	for (const char *const *library = vendor_libraries; *library; library++) {
		if (!pid)
			visit_installed(&(struct search){ *library, visit, context }, root);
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

void vendor_dependencies_visit(const char *root, const char *path, struct elf_file *elf,
			       vendor_file_visitor visit, void *context)
{
	const char *own_path = elf_file_dynamic_text(elf, DT_RUNPATH, 0)
				       ?: elf_file_dynamic_text(elf, DT_RPATH, 0);
	struct search search = { .visit = visit, .context = context };
	char origin[PATH_MAX];

	snprintf(origin, sizeof(origin), "%.*s.", (int)(basename(path) - path), path);
	for (size_t i = 0;
	     i < MAX_DEPENDENCIES && (search.library = elf_file_dynamic_text(elf, DT_NEEDED, i));
	     i++) {
		visit_search_path(&search, own_path, origin);
		visit_matches(&search, origin, "");
		visit_installed(&search, root);
	}
}
