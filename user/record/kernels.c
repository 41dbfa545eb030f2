#include "user/record/kernels.h"

#define MOST_KERNELS 50000
#define MODE_HF32 0x1

uint32_t kernels_store(struct kernels *kernels, struct journal *journal, struct event *event,
		       struct tensors tensors)
{
	size_t size = tensors.count * sizeof(*tensors.items);
	uint64_t hash = hash_mix(hash_bytes(&event->kernel, sizeof(event->kernel)),
				 hash_bytes(tensors.items, size));
	uint32_t id = map_get(&kernels->ids, hash);

	if (id || kernels->ids.count == MOST_KERNELS)
		return id;
	event->kind = EVENT_KERNEL;
	event->pid = kernels->types.pid;
	event->data_size = size;
	event->kernel.id = kernels->ids.count + 1;
	journal_check(journal, map_set(&kernels->ids, hash, event->kernel.id));
	journal_add(journal, event, tensors.items);
	return event->kernel.id;
}

uint32_t kernels_store_cached(struct kernels *kernels, struct journal *journal,
			      struct cached_kernel *kernel, const char *name, const char *type)
{
	struct event event = { .words = { 0 } };

	event.kernel.name = journal_lasting_text(journal, name);
	event.kernel.type = journal_lasting_text(journal, type);
	event.kernel.blocks = kernel->blocks;
	event.kernel.core = kernel->core;
	event.kernel.mix_ratio = kernel->mix_ratio;
	event.kernel.is_hf32 = (kernel->mode & MODE_HF32) != 0;
	return kernels_store(kernels, journal, &event,
			     (struct tensors){ kernel->tensors, kernel->tensor_count });
}

void kernels_free(struct kernels *kernels)
{
	type_names_free(&kernels->types);
	map_free(&kernels->ids);
}
