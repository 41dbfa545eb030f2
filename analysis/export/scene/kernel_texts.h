/* What the vendor's tables say of a kind of task, spelt once for all its rows. */
#pragma once

#include "analysis/export/scene/labels.h"
#include "analysis/verdict/findings.h"

#define TENSOR_COLUMNS 6

/* Labels; 0 is unknown. */
struct kernel_texts {
	uint32_t name, type, core, attributes;
	uint32_t tensors[TENSOR_COLUMNS]; /* the inputs' shapes, types and formats, then the
					     outputs' */
	int64_t blocks, mix_blocks; /* -1: unknown */
	const struct kernel *kernel; /* NULL unless it holds for every such task */
};

/* An array as the findings' kinds, which the caller frees. NULL: out of memory. */
struct kernel_texts *kernel_texts_make(const struct findings *findings, struct labels *labels);
