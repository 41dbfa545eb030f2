/* Function bounds from .eh_frame_hdr, which stripping leaves in place. */
#pragma once

#include "user/process/elf_file.h"

/* The function, or the split-off part of one, that covers an address. Returns 0 or -ENOENT. */
int unwind_index_find(struct elf_file *elf, uint64_t address, struct address_range *out);
