#include "user/cann/graph_records.h"

#include <string.h>

/* A record's length counts from its ids. From CANN 9.0 on, its body is this much longer. */
#define BODY_SIZE_8_5 48
#define BODY_SIZE 64
#define HANDLE_MAGIC 0x4D4F444CU
#define OBJECT_MODEL 8

struct stored_head {
	uint64_t signature;
	uint32_t thread, length;
	uint64_t time;
	uint32_t model, device, stream, task;
	uint32_t core;
	uint16_t blocks, mix_ratio;
	uint64_t name_id, type_id;
};

struct stored_tensor {
	uint32_t is_output, format, type;
	uint32_t dims[TENSOR_DIMS];
};

static bool take_tensor(const struct stored_tensor *stored, struct tensor *out)
{
	size_t rank = 0;

	*out = (struct tensor){ .is_output = stored->is_output };
	for (; rank < TENSOR_DIMS && stored->dims[rank]; rank++)
		out->dims[rank] = stored->dims[rank];
	if (!rank && stored->type == TYPE_UNDEFINED) {
		*out = (struct tensor){ .type = TYPE_UNDEFINED,
					.format = FORMAT_ABSENT,
					.is_output = out->is_output };
		return stored->is_output <= 1;
	}
	return stored->is_output <= 1 && tensor_check(rank, stored->type, stored->format, out);
}

bool graph_record_read(const struct memory *memory, uint64_t address, struct graph_record *out)
{
	struct stored_tensor tensors[MAX_KERNEL_TENSORS];
	struct cached_kernel *kernel = &out->kernel;
	uint32_t body_size, end[2];
	struct stored_head head;

	if (memory_read(memory, address, &head, sizeof(head)) || !core_type_name(head.core))
		return false;
	/* The two sizes differ by less than a tensor, so the length tells them apart. */
	body_size = head.length % sizeof(*tensors) == BODY_SIZE % sizeof(*tensors) ? BODY_SIZE
										   : BODY_SIZE_8_5;
	address += offsetof(struct stored_head, model) + body_size;
	if (memory_read(memory, address - sizeof(end), end, sizeof(end)) ||
	    head.length != body_size + end[1] * sizeof(*tensors))
		return false;
	out->model = head.model;
	out->stream = head.stream;
	out->task = head.task;
	kernel->blocks = head.blocks;
	kernel->core = head.core;
	kernel->mix_ratio = head.mix_ratio;
	kernel->mode = end[0];
	kernel->type_id = head.type_id;
	kernel->name_id = head.name_id;
	kernel->tensor_count = MIN(end[1], MAX_KERNEL_TENSORS);
	if (kernel->tensor_count &&
	    memory_read(memory, address, tensors, kernel->tensor_count * sizeof(*tensors)))
		return false;
	for (uint32_t i = 0; i < kernel->tensor_count; i++) {
		if (!take_tensor(&tensors[i], &kernel->tensors[i]))
			return false;
	}
	return true;
}

/* After CANN 9.0, a handle only points to the graph. */
uint32_t graph_model_read(const struct memory *memory, uint64_t handle)
{
	uint32_t model;

	if ((uint32_t)memory_word(memory, handle) == HANDLE_MAGIC)
		handle = memory_word(memory, handle + sizeof(uint64_t));
	return memory_read(memory, handle + OBJECT_MODEL, &model, sizeof(model)) ? UINT32_MAX
										 : model;
}
