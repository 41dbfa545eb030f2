/*
 * Stands for what an operator library works out from its tensors: which kernel to launch, and how
 * long that takes. The vendor's signatures have no room for it, so it goes by a side door.
 */
#pragma once

#include "tests/sim/libs/runtime.h"

#define KERNEL_BLOCKS 24

struct plan {
	const struct kernel *kernel;
	uint64_t device_ns, compile_ns;
	uint32_t launches; /* of that kernel */
};

/* Kernels with the same `identity` share a start address. */
struct kernel plan_kernel(const char *name, const char *identity, enum task_kind kind,
			  uint32_t sqe_count);
/* Decides what this thread's next operator does. */
void plan_next(struct plan plan);
/* How long the kernels run that nobody has planned, which is all of the real torch_npu's. */
void plan_set_kernel_time(uint64_t ns);
/* What plan_next() decided. Without that, it spends the dispatch time and takes a usual kernel. */
struct plan plan_take(const char *name, uint32_t launches);
