#include "user/python/build.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "analysis/support/map.h"
#include "analysis/support/text.h"
#include "user/process/elf_file.h"
#include "user/process/maps.h"

#define FINAL_RELEASE 0xf
/* Each costs reading a file's symbols, and a job can map any number under such a name. */
#define MAX_CANDIDATES 16

static bool has_symbol(struct elf_file *elf, const char *name)
{
	struct elf_symbol symbol;

	return elf_file_symbol(elf, name, &symbol) == 0;
}

/* In the form of PY_VERSION_HEX, or 0 before 3.7. */
static uint32_t read_version(struct elf_file *elf)
{
	/* Py_Version came with 3.11. Before, each version shows in what it added. */
	static const struct {
		const char *symbol;
		uint32_t version;
	} additions[] = {
		{ "PyGC_Enable", 0x030a00f0 },
		{ "PyCMethod_New", 0x030900f0 },
		{ "PyConfig_Read", 0x030800f0 },
		{ "_PyRuntime", 0x030700f0 },
	};
	struct elf_symbol symbol;
	uint32_t version;

	if (elf_file_symbol(elf, "Py_Version", &symbol) == 0)
		return elf_file_read(elf, symbol.address, &version, sizeof(version)) ? 0 : version;
	for (size_t i = 0; i < ARRAY_SIZE(additions); i++) {
		if (has_symbol(elf, additions[i].symbol))
			return additions[i].version;
	}
	return 0;
}

/* What sets it apart from an ordinary build, or "". */
static const char *variant_of(struct elf_file *elf, uint32_t version)
{
	if (has_symbol(elf, "_Py_DecRefShared"))
		return ", free-threaded";
	if (has_symbol(elf, "_Py_NegativeRefcount"))
		return ", a debug build";
	return (version >> 4 & 0xf) == FINAL_RELEASE ? "" : ", a pre-release";
}

static void describe(struct elf_file *elf, const char *path, uint64_t bias,
		     struct python_build *out)
{
	uint32_t version = read_version(elf), major = version >> 24, minor = version >> 16 & 0xff;
	const char *variant = variant_of(elf, version);
	struct elf_symbol runtime, code_type;

	*out = (struct python_build){ 0 };
	if (version)
		snprintf(out->name, sizeof(out->name), "CPython %u.%u%s (%.256s)", major, minor,
			 variant, path);
	else
		snprintf(out->name, sizeof(out->name), "CPython before 3.7 (%.256s)", path);
	if (major != 3 || *variant || elf_file_symbol(elf, "_PyRuntime", &runtime) ||
	    elf_file_symbol(elf, "PyCode_Type", &code_type))
		return;
	out->layout = python_layout(minor, version >> 8 & 0xff);
	out->runtime = runtime.address + bias;
	out->runtime_size = runtime.size;
	out->code_type = code_type.address + bias;
}

static int examine(const struct maps *maps, const struct mapping *mapping, struct python_build *out)
{
	struct elf_symbol anchor;
	struct elf_file *elf;
	int err = elf_file_open_mapped(maps, mapping, &elf);

	if (err)
		return err;
	/* A function that every version has shows where the file was loaded. */
	err = elf_file_symbol(elf, "Py_GetVersion", &anchor);
	if (!err && anchor.file_offset - mapping->file_offset >= mapping->end - mapping->start)
		err = -ENOENT;
	if (!err)
		describe(elf, mapping->path,
			 mapping->start + (anchor.file_offset - mapping->file_offset) -
				 anchor.address,
			 out);
	if (elf_file_has_stalled(elf))
		err = -ETIMEDOUT;
	elf_file_free(elf);
	return err;
}

static bool is_named_python(const struct mapping *mapping)
{
	const char *name = basename(mapping->path);

	return text_starts_with(name, "libpython") || text_starts_with(name, "python");
}

struct candidates {
	const struct mapping *mappings[MAX_CANDIDATES];
	size_t count;
	uint64_t hash;
};

static void add_candidate(struct candidates *candidates, const struct mapping *mapping)
{
	if (candidates->count == MAX_CANDIDATES)
		return;
	candidates->mappings[candidates->count++] = mapping;
	candidates->hash = hash_mix(hash_mix(candidates->hash, mapping->inode), mapping->start);
}

static int search(const struct maps *maps, uint64_t *searched, struct python_build *out)
{
	char link[MAPPING_PATH_SIZE], program[PATH_MAX] = "";
	struct candidates candidates = { 0 };
	bool has_read_all = true;

	snprintf(link, sizeof(link), "/proc/%d/exe", maps->thread);
	if (readlink(link, program, sizeof(program) - 1) < 0)
		return -errno;
	/* The program first: its symbols win over those of a libpython that an extension loads. */
	VEC_FOR(mapping, maps->mappings) {
		if (text_starts_with(program, mapping->path))
			add_candidate(&candidates, mapping);
	}
	VEC_FOR(mapping, maps->mappings) {
		if (is_named_python(mapping))
			add_candidate(&candidates, mapping);
	}
	if (candidates.hash == *searched)
		return -ENOENT;
	for (size_t i = 0; i < candidates.count; i++) {
		int err = examine(maps, candidates.mappings[i], out);

		if (!err)
			return 0;
		has_read_all &= err == -ENOENT || err == -ENOEXEC;
	}
	if (has_read_all)
		*searched = candidates.hash;
	return -ENOENT;
}

int python_build_find(pid_t pid, uint64_t *searched, struct python_build *out)
{
	struct maps maps;
	int err = maps_read(pid, &maps);

	if (err)
		return err;
	err = search(&maps, searched, out);
	maps_free(&maps);
	return err;
}
