/*
 * Finds what a stretch of code refers to, by the shape of its bytes alone. That is quick enough for
 * a whole library, and gives a few false ones, so whoever asks must check the answers.
 */
#pragma once

#include "user/process/elf_file.h"

enum reference_kind {
	REFERENCE_DATA, /* it takes an address, or loads from it */
	REFERENCE_CALL, /* or a jump */
};

/* Both addresses are linked ones. */
typedef void reference_visitor(void *context, uint64_t from, uint64_t to);

/* Returns 0 or -errno. */
int references_visit(struct elf_file *elf, struct address_range code, enum reference_kind kind,
		     reference_visitor *visit, void *context);
