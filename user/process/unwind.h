/* Unwinds a copy of a stack by its libraries' .eh_frame, so that no frame pointer is needed. */
#pragma once

#include "user/process/elf_file.h"

/* Those that compilers find a frame by. In this order perf gives them. */
enum unwind_register {
#if defined(__x86_64__)
	UNWIND_BX,
	UNWIND_FP,
#else
	UNWIND_FP,
	UNWIND_LINK,
#endif
	UNWIND_SP,
	UNWIND_PC,
	UNWIND_REGISTERS
};

struct native_stack {
	uint64_t registers[UNWIND_REGISTERS];
	uint64_t start; /* the address of the bytes */
	const char *bytes;
	size_t size;
};

struct unwind_table;

/* NULL if the file has none that can be used. It does not need `elf` afterwards. */
struct unwind_table *unwind_table_read(struct elf_file *elf);
void unwind_table_free(struct unwind_table *table); /* accepts NULL */
/* Gives `stack` the registers of the caller of the code at a linked address. False at the end. */
bool unwind_step(const struct unwind_table *table, uint64_t address, struct native_stack *stack);
