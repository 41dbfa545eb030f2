/* Reads a job's ELF files, which are untrusted. */
#pragma once

#include "analysis/support/base.h"

struct elf_symbol {
	uint64_t address; /* as linked */
	uint64_t size;
	uint64_t file_offset; /* 0 where the file holds no bytes for it */
};

struct elf_file;

/* Returns 0, -ENOEXEC if it is no regular 64-bit ELF file, or another -errno. */
int elf_file_open(const char *path, struct elf_file **out);
void elf_file_free(struct elf_file *elf); /* accepts NULL */

/* Finds a defined function or object in .dynsym, then .symtab. Returns 0 or -ENOENT. */
int elf_file_symbol(struct elf_file *elf, const char *name, struct elf_symbol *out);
/* The function that covers a file offset, or NULL. The name lives as long as `elf`. */
const char *elf_file_function_at(struct elf_file *elf, uint64_t file_offset);
