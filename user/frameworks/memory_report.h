/* Finds the hidden function to which torch_npu reports each allocation and free. */
#pragma once

#include "user/process/elf_file.h"

/* Returns 0, -ENOENT unless exactly one function fits, or another -errno. */
int memory_report_find(struct elf_file *elf, struct elf_symbol *out);
