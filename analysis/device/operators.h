/* The device's time and arithmetic by operator. */
#pragma once

#include "analysis/device/kinds.h"

/* All are NAN where unknown. The bounds are a 99% interval. */
struct kernel_figures {
	double count;
	double ns, low_ns, high_ns;
	double flops;
	bool is_timed; /* by the task log */
	double samples;
};

struct device_operator {
	char *name;
	enum device_class class;
	struct kernel_figures figures;
	uint64_t longest_ns;
	VEC(const struct task_kind *) kinds; /* longest first */
};

/* By class, and then longest first. */
typedef VEC(struct device_operator) device_operators;

int device_operators_list(const struct kinds *kinds, device_operators *out);
void device_operators_free(device_operators *operators);
struct kernel_figures kind_figures(const struct task_kind *kind);

struct step_flops {
	double flops; /* NAN unless any are known */
	size_t uncounted; /* of a deep step's matmuls, convolutions and attentions */
};

/* `steps` is how many the kinds' counts come to. */
struct step_flops kinds_step_flops(const struct kinds *kinds, double steps);
