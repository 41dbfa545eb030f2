/* HCCL's element types and group names. */
#pragma once

#include <stdbool.h>

/* Both take 1 + HCCL's number, and give NULL or 0 for an unknown one. */
const char *hccl_type_name(unsigned type);
unsigned hccl_type_size(unsigned type);

/* As torch_npu and MindSpore name them unless they are told otherwise. */
bool is_usual_group_name(const char *name);
