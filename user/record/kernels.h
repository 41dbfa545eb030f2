/* Stores each kernel with its tensors once, and gives it an id. */
#pragma once

#include "user/cann/cache_entry.h"
#include "user/cann/type_names.h"
#include "user/record/journal.h"

/* Of one job. Start from zero, with the pid in `types` set. */
struct kernels {
	struct type_names types;
	struct map ids; /* by a hash of all that is stored */
};

/* `event` has its payload but for the id. Returns 0 if the job has too many. */
uint32_t kernels_store(struct kernels *kernels, struct journal *journal, struct event *event,
		       struct tensors tensors);
/* The same for what CANN keeps. `name` and `type` may be empty. */
uint32_t kernels_store_cached(struct kernels *kernels, struct journal *journal,
			      struct cached_kernel *kernel, const char *name, const char *type);
void kernels_free(struct kernels *kernels);
