/* The arithmetic of matmuls, convolutions and attention, from their tensors alone. */
#pragma once

#include "hal/abi/device_records.h"
#include "hal/abi/kernels.h"

enum cube_work {
	WORK_OTHER,
	WORK_MATMUL,
	WORK_CONVOLUTION,
	WORK_ATTENTION,
};

/* Takes a kernel's type or an operator's name. */
enum cube_work cube_work_of(const char *name);
/* Of one launch. NAN for other work, and where it depends on values that the shapes lack. */
double kernel_flops(const char *type, struct tensors tensors);

struct chip_rating {
	int cube_cores, vector_cores, mhz; /* below 1: unknown */
	double peak_flops; /* dense, at 16 bits; NAN: unknown */
};

/* What the driver reported, completed from the chip's name. */
struct chip_rating chip_rate(const struct device_identity *identity);
/* The share of that peak which inputs of a type can reach. NAN if unknown. */
double type_peak_share(uint32_t type, bool is_hf32);
