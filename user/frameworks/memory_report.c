/*
 * A few functions make a MemoryData, and so load its vtable. The one that both allocators report to
 * has five or six callers, and the others have two at most.
 */
#include "user/frameworks/memory_report.h"

#include "hal/abi/frameworks.h"
#include "user/process/references.h"
#include "user/process/unwind_index.h"

#define MOST_CANDIDATES 16
#define MOST_CALLERS 16
#define FEWEST_CALLERS 4

struct search {
	struct elf_file *elf;
	uint64_t slot;
	struct candidate {
		struct address_range range;
		uint64_t caller; /* the latest; they come in order */
		size_t callers;
	} candidates[MOST_CANDIDATES];
	size_t count;
};

static void add_candidate(void *context, uint64_t from, uint64_t to)
{
	struct search *search = context;
	struct address_range range;

	if (to != search->slot || search->count == MOST_CANDIDATES ||
	    unwind_index_find(search->elf, from, &range))
		return;
	if (!search->count || search->candidates[search->count - 1].range.start != range.start)
		search->candidates[search->count++].range = range;
}

static void add_caller(void *context, uint64_t from, uint64_t to)
{
	struct search *search = context;
	struct address_range caller;

	for (struct candidate *each = search->candidates; each < search->candidates + search->count;
	     each++) {
		if (to != each->range.start || unwind_index_find(search->elf, from, &caller))
			continue;
		each->callers += caller.start != each->caller;
		each->caller = caller.start;
	}
}

static int search_in(struct elf_file *elf, struct elf_symbol *out)
{
	struct search search = { .elf = elf, .slot = elf_file_slot_of(elf, TORCH_MEMORY_DATA) };
	struct address_range code = elf_file_code(elf);
	size_t fitting = 0;
	int err = !search.slot ? -ENOENT
			       : references_visit(elf, code, REFERENCE_DATA, add_candidate, &search)
					 ?: references_visit(elf, code, REFERENCE_CALL, add_caller, &search);

	for (size_t i = 0; i < search.count; i++) {
		const struct candidate *each = &search.candidates[i];

		if (each->callers < FEWEST_CALLERS || each->callers > MOST_CALLERS)
			continue;
		fitting++;
		*out = (struct elf_symbol){ each->range.start, each->range.size,
					    .is_function = true };
	}
	return err ?: fitting == 1 ? 0 : -ENOENT;
}

/* It reads all of the code twice, and the ranks of a job share the file. */
int memory_report_find(struct elf_file *elf, struct elf_symbol *out)
{
	static struct {
		uint64_t file;
		struct elf_symbol symbol;
		int err;
	} last;
	uint64_t file = job_file_identity(elf_file_source(elf));

	if (last.file != file) {
		last.err = search_in(elf, &last.symbol);
		last.file = elf_file_has_stalled(elf) ? 0 : file;
	}
	*out = last.symbol;
	return last.err;
}
