/* Prints what the recorder would find in a framework's libraries, of either architecture. */
#include <inttypes.h>
#include <stdio.h>

#include "hal/abi/frameworks.h"
#include "user/frameworks/memory_report.h"
#include "user/probes/placement.h"

static void print_export(struct elf_file *elf, const char *label, const char *name)
{
	struct elf_symbol found;

	if (elf_file_exports(elf, name, &found, 1))
		printf("%s %" PRIx64 "\n", label, found.address);
}

static void search(char *path, struct elf_file *elf)
{
	struct probe_sites sites;
	struct elf_symbol found;

	for (const struct vendor_symbol *symbol = vendor_symbols; symbol->name; symbol++) {
		if (symbol->library &&
		    mapping_is(&(struct mapping){ .path = path }, symbol->library) &&
		    !placement_find_sites(elf, symbol, &sites) &&
		    (!symbol->exit_role || sites.exit_count + sites.import_count))
			printf("%s %" PRIx64 "\n", symbol->entry_role, sites.entry);
	}
	if (!memory_report_find(elf, &found))
		printf("memory_report %" PRIx64 "\n", found.address);
	print_export(elf, "allocator", TORCH_ALLOCATOR);
	print_export(elf, "pool", MINDSPORE_POOL);
	print_export(elf, "parallel_context", MINDSPORE_PARALLEL_CONTEXT);
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		struct elf_file *elf;

		if (elf_file_open(argv[i], &elf))
			return 1;
		search(argv[i], elf);
		elf_file_free(elf);
	}
	return 0;
}
