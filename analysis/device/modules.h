/* Who launched the kernels: the tree of a model's modules, and each operator's lines. */
#pragma once

#include "analysis/device/kinds.h"

/* A phase of the step, or a module within one. Its figures include those below it. */
struct module_total {
	enum launch_phase phase;
	uint32_t module; /* a frame of the trace's stacks; 0 for the phase itself */
	uint32_t parent, depth; /* a phase is its own parent */
	double count, gap_ns, starved_ns;
	double device_ns, flops; /* NAN where none is known */
	double samples; /* behind `device_ns` */
};

/* Each comes before those below it, in the order of their first launches. */
typedef VEC(struct module_total) module_tree;

struct caller {
	uint32_t name; /* of the operator, as the job's ops have it */
	uint32_t stack, module;
	enum launch_phase phase;
	double count;
	double queued_ns; /* the mean; NAN if it is not known */
};

typedef VEC(struct caller) caller_list;

/* Both stay empty unless callers were recorded. */
int modules_list(const struct kinds *kinds, module_tree *out);
int callers_list(const struct kinds *kinds, caller_list *out);

/* NULL for PHASE_UNKNOWN. */
const char *phase_name(enum launch_phase phase);
