/* Chooses the instructions of a function at which to place uprobes. */
#pragma once

#include "user/process/elf_file.h"

#define PROBE_SITES_MAX_EXITS 32
#define PROBE_SITES_MAX_IMPORTS 16

/* Sites are file offsets, and always the first byte of an instruction. */
struct probe_sites {
	uint64_t entry; /* passed once in each call, with the arguments still in their registers */
	bool entry_emulated; /* else the kernel single-steps it, at several times the cost */
	uint64_t exits[PROBE_SITES_MAX_EXITS]; /* its returns, and those of what it tail-calls */
	size_t exit_count;
	/* What it tail-calls by the PLT or GOT, and so may return from in another file. */
	const char *imports[PROBE_SITES_MAX_IMPORTS];
	size_t import_count;
	bool exits_complete; /* false: some path leads to neither an exit nor an import */
};

/*
 * `arguments` has bit N set if the probe reads integer argument N. Returns 0, -ENOENT for a
 * missing symbol, or -ENOEXEC if it is no function, is not for x86-64 or aarch64, or has no
 * instruction that could be its entry site.
 */
int probe_sites_find(struct elf_file *elf, const char *symbol, unsigned arguments,
		     struct probe_sites *out);
/* The same for a function that has been found already. */
int probe_sites_find_in(struct elf_file *elf, const struct elf_symbol *symbol, unsigned arguments,
			struct probe_sites *out);
/* The same without an entry, for a function that is only jumped to. */
int probe_sites_find_exits(struct elf_file *elf, const struct elf_symbol *symbol,
			   struct probe_sites *out);
