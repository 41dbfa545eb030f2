/* The vendor's libraries, functions, threads and variables that tell what a job does. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define HAL_LIBRARY "libascend_hal.so"
#define RUNTIME_950_LIBRARY "libruntime_v200.so"

enum symbol_group {
	GROUP_SENDS,
	GROUP_SYNCS,
	GROUP_NAMES,
	GROUP_CALLS,
	GROUP_MARKS,
	GROUP_RANGES, /* the ends of record_function, for a job that has ranges of its own */
	GROUP_DATASET,
	/* The deep ones. */
	GROUP_SHAPES,
	GROUP_CALLERS,
	GROUP_TENSORS,
	SYMBOL_GROUPS,
};

struct vendor_symbol {
	const char *name;
	enum symbol_group group;
	unsigned arguments; /* bit N: its probe reads argument N */
	const char *entry_role, *exit_role; /* what is learnt there; either may be NULL */
	const char *library; /* a framework's; NULL: any of `vendor_libraries` */
};

/* Each list ends with a NULL name. Releases move symbols, so look for each in every library. */
extern const char *const vendor_libraries[];
extern const struct vendor_symbol vendor_symbols[];
/* All that is kept of a job's environment. */
extern const char *const vendor_variables[];

/* Takes the values of RANK and RANK_ID, or NULL. Returns -1 if neither is a rank. */
int rank_from_variables(const char *rank, const char *rank_id);

/* Takes the name of a function that called NnopbaseRunWithWorkspace. */
bool is_generated_operator(const char *function);
/* Whether a file is Python's, a framework's or an operator library, which the runtime never calls.
 */
bool is_above_runtime(const char *library);

/* Takes the name of a record_function. */
bool is_optimizer_step(const char *name);
/* Whether PyTorch opens such a range by itself. */
bool is_builtin_range(const char *name);
/* Whether a Python function is one that a serving engine runs once for each step. */
bool is_engine_step(const char *function, const char *file);

/* Takes tasks from a queue that another thread fills. */
bool is_consumer_thread(const char *name);
#define FRONTEND_STAGE 1
#define BACKEND_STAGE 2
#define LAUNCH_STAGE 3

/* 1 for MindSpore's first pipeline thread, which Python feeds, and so on; 0 for any other. */
unsigned pipeline_stage_of(const char *thread);
/* Takes a native function's name: the one in which such a thread spins on its empty queue. */
bool is_pipeline_spin(const char *function);
/* Takes a Python file's name. */
bool is_dataset_iterator(const char *file);
bool is_backward_thread(const char *name);
/* The runtime's, which frees task slots. */
bool is_recycler_thread(const char *name);
/* The driver's dev<N>_sq_task; returns N, or -1. */
int forwarder_device(const char *name);
/* Takes a name from /proc/interrupts. */
bool is_driver_interrupt(const char *name);
