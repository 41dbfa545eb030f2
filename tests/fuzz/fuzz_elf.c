/* A library of a job: its symbols, its unwind index, and the choice of instructions to probe. */
#include <elf.h>
#include <stdio.h>

#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/inline_proxy.h"
#include "user/probes/sites.h"
#include "user/process/demangle.h"
#include "user/process/unwind_index.h"

#define OFFSET_STRIDE 16
#define MAX_FUNCTIONS 16

static void check_function(struct elf_file *elf, const char *name, size_t file_size)
{
	struct address_range range;
	struct elf_symbol symbol;
	struct probe_sites sites;

	if (elf_file_exports(elf, name, &symbol, 1))
		probe_sites_find_exits(elf, &symbol, &sites);
	if (elf_file_symbol(elf, name, &symbol))
		return;
	if (unwind_index_find(elf, symbol.address, &range) == 0)
		REQUIRE(symbol.address - range.start < range.size);
	if (probe_sites_find(elf, name, 3, &sites))
		return;
	REQUIRE(sites.entry < file_size && sites.exit_count <= PROBE_SITES_MAX_EXITS);
	for (size_t i = 0; i < sites.exit_count; i++)
		REQUIRE(sites.exits[i] < file_size);
	for (size_t i = 0; i < sites.import_count; i++)
		REQUIRE(strlen(sites.imports[i]) < file_size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int fd = fuzz_file(data, size), functions = 0;
	const char *last = NULL;
	struct elf_file *elf;
	char path[64], readable[DEMANGLED_SIZE];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	if (elf_file_open(path, &elf) == 0) {
		for (size_t at = 0; at < size && functions < MAX_FUNCTIONS; at += OFFSET_STRIDE) {
			const char *name = elf_file_function_at(elf, at);

			if (!name || name == last)
				continue;
			check_function(elf, name, size);
			REQUIRE(demangle(name, readable) == name ||
				strlen(readable) < sizeof(readable));
			last = name;
			functions++;
		}
		last = elf_file_dynamic_text(elf, DT_NEEDED, 0);
		REQUIRE(!last || strlen(last) < size);
		elf_file_free(elf);
	}
	close(fd);
	return 0;
}
