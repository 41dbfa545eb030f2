/* Reads a job's ELF files, which are untrusted. */
#pragma once

#include "analysis/support/base.h"

struct elf_symbol {
	uint64_t address; /* as linked */
	uint64_t size;
	uint64_t file_offset; /* 0 where the file holds no bytes for it */
	bool is_function;
};

struct address_range {
	uint64_t start, size; /* as linked */
};

struct elf_file;

/* Returns 0, -ENOEXEC if it is no regular 64-bit ELF file, or another -errno. */
int elf_file_open(const char *path, struct elf_file **out);
void elf_file_free(struct elf_file *elf); /* accepts NULL */

/* Finds a defined function or object in .dynsym, then .symtab. Returns 0 or -ENOENT. */
int elf_file_symbol(struct elf_file *elf, const char *name, struct elf_symbol *out);
/* The function that covers a file offset, or NULL. The name lives as long as `elf`. */
const char *elf_file_function_at(struct elf_file *elf, uint64_t file_offset);
/* The same for a linked address, giving the function's bounds. Returns 0 or -errno. */
int elf_file_function_bounds(struct elf_file *elf, uint64_t address, struct address_range *out);
/* The function of this file that a GOT slot is bound to. Returns 0 or -ENOENT. */
int elf_file_slot_target(struct elf_file *elf, uint64_t slot, uint64_t *address);

unsigned elf_file_machine(const struct elf_file *elf); /* EM_* */
/* The linked address of .eh_frame_hdr, or 0. */
uint64_t elf_file_unwind_index(const struct elf_file *elf);
/* Where the file holds a range of executable code. Returns 0 or -ENOENT. */
int elf_file_code_offset(const struct elf_file *elf, struct address_range code, uint64_t *offset);
/* Copies the bytes at a linked address. Returns 0, or -ENOENT unless the file holds them all. */
int elf_file_read(const struct elf_file *elf, uint64_t address, void *bytes, size_t size);
