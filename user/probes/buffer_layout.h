/* How a memory budget is divided into event buffers. */
#pragma once

#include "analysis/support/base.h"

#define DEFAULT_BUFFER_BUDGET (256ULL << 20)

enum buffer_kind {
	BUFFERS_RING, /* a few, each shared by neighbouring CPUs */
	BUFFERS_PERF, /* one for each CPU */
};

struct buffer_layout {
	enum buffer_kind kind;
	size_t count, cpus_each;
	size_t bytes_each; /* of data: a power of two, and at least a page */
	uint64_t
		total_bytes; /* with the kernel's own pages; over the budget only if any would be */
};

struct buffer_layout buffer_layout(enum buffer_kind kind, uint64_t budget_bytes, size_t cpus,
				   size_t page_size);
