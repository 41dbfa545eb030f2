/* What one uprobe hit costs on this host, measured on a function of our own. */
#pragma once

#include "user/probes/programs.h"

struct trap_cost {
	double emulated_ns; /* on an instruction that the kernel emulates */
	double stepped_ns; /* on one that it single-steps */
};

/* Takes a few milliseconds. Returns 0 or -errno. */
int trap_cost_measure(const struct programs *programs, struct trap_cost *out);
