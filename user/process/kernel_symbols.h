/* The kernel's functions by address. A zeroed table is empty. */
#pragma once

#include "analysis/support/vec.h"

struct kernel_symbol {
	uint64_t address;
	uint32_t name; /* offset in `names` */
} __attribute__((packed));

struct kernel_symbols {
	VEC(struct kernel_symbol) symbols;
	VEC(char) names;
};

/* Reads a file laid out like /proc/kallsyms. Returns 0 or -errno. */
int kernel_symbols_read(const char *path, struct kernel_symbols *out);
void kernel_symbols_free(struct kernel_symbols *table);
/* NULL for an address in no known function. */
const char *kernel_symbols_at(const struct kernel_symbols *table, uint64_t address);
