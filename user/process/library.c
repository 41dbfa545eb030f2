#include "user/process/library.h"

#include "user/process/references.h"

#define LONGEST_FUNCTION 4096

struct found {
	struct elf_file *elf;
	struct elf_symbol symbol;
	uint64_t bias;
	uint64_t *statics;
};

/* On success, the caller frees `out->elf`. */
static bool find(pid_t pid, const char *library, const char *name, struct found *out)
{
	struct maps maps;

	*out = (struct found){ 0 };
	if (maps_read(pid, &maps))
		return false;
	VEC_FOR(mapping, maps.mappings) {
		if (out->elf || !mapping_is(mapping, library) ||
		    elf_file_open_mapped(&maps, mapping, &out->elf))
			continue;
		if (!elf_file_exports(out->elf, name, &out->symbol, 1) ||
		    elf_file_load_bias(out->elf, mapping, &out->bias)) {
			elf_file_free(out->elf);
			out->elf = NULL;
		}
	}
	maps_free(&maps);
	return out->elf;
}

uint64_t library_symbol(pid_t pid, const char *library, const char *symbol)
{
	struct found found;

	if (!find(pid, library, symbol, &found))
		return 0;
	elf_file_free(found.elf);
	return found.symbol.address + found.bias;
}

static void add_static(void *context, uint64_t from, uint64_t to)
{
	struct found *found = context;
	size_t at = 0;

	(void)from;
	while (at < MAX_STATICS && found->statics[at] && found->statics[at] != to + found->bias)
		at++;
	if (at < MAX_STATICS)
		found->statics[at] = to + found->bias;
}

void library_statics(pid_t pid, const char *library, const char *function,
		     uint64_t out[MAX_STATICS])
{
	struct found found;

	memset(out, 0, MAX_STATICS * sizeof(*out));
	if (!find(pid, library, function, &found))
		return;
	found.statics = out;
	references_visit(found.elf,
			 (struct address_range){ found.symbol.address,
						 MIN(found.symbol.size, LONGEST_FUNCTION) },
			 REFERENCE_DATA, add_static, &found);
	elf_file_free(found.elf);
}
