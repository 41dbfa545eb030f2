/* Opens the libraries built from tests/fixtures. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include "user/process/elf_file.h"

#include <cmocka.h>

#define FIXTURE(name) BUILD_DIR "/tests/fixtures/" name ".so"

static inline struct elf_file *open_fixture(const char *path)
{
	struct elf_file *elf = NULL;

	assert_int_equal(elf_file_open(path, &elf), 0);
	return elf;
}

/* 0 for a missing symbol. */
static inline uint64_t symbol_offset(struct elf_file *elf, const char *name)
{
	struct elf_symbol symbol;

	return elf_file_symbol(elf, name, &symbol) ? 0 : symbol.file_offset;
}
