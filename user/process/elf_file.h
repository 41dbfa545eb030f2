/* Reads a job's ELF files, which are untrusted. */
#pragma once

#include "user/process/job_file.h"
#include "user/process/maps.h"

struct elf_symbol {
	uint64_t address; /* as linked */
	uint64_t size;
	uint64_t file_offset; /* 0 where the file holds no bytes for it */
	bool is_function;
};

struct address_range {
	uint64_t start, size; /* as linked */
};

/* What the dynamic linker puts in a GOT slot. */
struct elf_binding {
	const char *name;
	uint64_t own_address; /* of this file's function of that name, or 0 */
};

struct elf_file;

/* Returns 0, -ENOEXEC if it is no regular 64-bit ELF file, -ETIMEDOUT or another -errno. */
int elf_file_open(const char *path, struct elf_file **out);
/* With its device known, a hung mount is waited for once and not for each of its folders. */
int elf_file_open_on(const char *path, uint64_t device, struct elf_file **out);
int elf_file_open_mapped(const struct maps *maps, const struct mapping *mapping,
			 struct elf_file **out);
void elf_file_free(struct elf_file *elf); /* accepts NULL */
struct job_file *elf_file_source(const struct elf_file *elf);
/* A read got no answer, so whatever was not found may yet be there. Open it anew to try again. */
bool elf_file_has_stalled(const struct elf_file *elf);

/* Finds a defined function or object in .dynsym, then .symtab. Returns 0 or -ENOENT. */
int elf_file_symbol(struct elf_file *elf, const char *name, struct elf_symbol *out);
/* Fills in every version of a name that other files can bind to, less its `file_offset`. */
size_t elf_file_exports(struct elf_file *elf, const char *name, struct elf_symbol *out,
			size_t room);
/* The function that covers a file offset, or NULL. The name lives as long as `elf`. */
const char *elf_file_function_at(struct elf_file *elf, uint64_t file_offset);
/* The same for a linked address, giving the function's bounds. Returns 0 or -errno. */
int elf_file_function_bounds(struct elf_file *elf, uint64_t address, struct address_range *out);
/* The texts of these two live until elf_file_function_at() is called. Returns 0 or -ENOENT. */
int elf_file_slot_binding(struct elf_file *elf, uint64_t slot, struct elf_binding *out);
/* The GOT slot that is bound to a name, or 0. */
uint64_t elf_file_slot_of(struct elf_file *elf, const char *name);
/* The text of the dynamic entry number `index` among those with a tag (DT_*), or NULL. */
const char *elf_file_dynamic_text(struct elf_file *elf, int64_t tag, size_t index);

unsigned elf_file_machine(const struct elf_file *elf); /* EM_* */
/* The linked address of .eh_frame_hdr, or 0. */
uint64_t elf_file_unwind_index(const struct elf_file *elf);
/* Of the section that starts at a linked address, or 0. */
uint64_t elf_file_section_size(const struct elf_file *elf, uint64_t address);
/* The linked address of a file offset, or 0. */
uint64_t elf_file_address_of(const struct elf_file *elf, uint64_t file_offset);
/* Where the file holds a range of executable code. Returns 0 or -ENOENT. */
int elf_file_code_offset(const struct elf_file *elf, struct address_range code, uint64_t *offset);
/* Its largest segment of code. */
struct address_range elf_file_code(const struct elf_file *elf);
/* What to add to a linked address, given a mapping of its code. Returns 0 or -ENOENT. */
int elf_file_load_bias(const struct elf_file *elf, const struct mapping *code, uint64_t *bias);
/* Copies the bytes at a linked address. Returns 0, or -ENOENT unless the file holds them all. */
int elf_file_read(struct elf_file *elf, uint64_t address, void *bytes, size_t size);
