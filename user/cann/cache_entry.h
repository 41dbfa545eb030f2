/* Reads an entry of libnnopbase's cache, which holds the tensors of each kernel of one call. */
#pragma once

#include "hal/abi/kernels.h"
#include "user/process/memory.h"

/* What a probe saw of it. */
struct entry_identity {
	uint64_t address, hash, key;
	uint64_t name_id; /* the profiling_id() of its operator */
};

struct cached_kernel {
	uint32_t kernels; /* in its entry */
	uint32_t blocks, core, mix_ratio, mode;
	uint32_t tensor_count;
	uint64_t type_id, name_id;
	struct tensor tensors[MAX_KERNEL_TENSORS];
};

/*
 * Returns 0, -ENOENT past its last kernel, -ESTALE if it has been replaced, or -EPROTO if it fails
 * the check of its layout.
 */
int cache_entry_read(const struct memory *memory, const struct entry_identity *entry,
		     uint32_t index, struct cached_kernel *out);
/* The same for a live process, in one call of the proxy. */
int cache_entry_of(pid_t pid, const struct entry_identity *entry, uint32_t index,
		   struct cached_kernel *out);

/* Whether these could be a tensor's. Fills in `out`, but for its dimensions. */
bool tensor_check(uint64_t rank, uint32_t type, uint32_t format, struct tensor *out);
