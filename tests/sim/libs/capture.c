/* The records that the runtime keeps of the kernels in a captured graph. */
#include <err.h>
#include <unistd.h>

#include "tests/sim/libs/executors.h"

#define RECORD_DIMS 8
#define MOST_TENSORS (2 * MOST_ARGUMENTS)

struct record {
	uint16_t magic, level;
	uint32_t type, thread, length;
	uint64_t time;
	uint32_t model, device, stream, task;
	uint32_t core;
	uint16_t blocks, mix_ratio;
	uint64_t name_id, type_id;
#ifndef CANN_8_5
	uint64_t attribute_id, reserved;
#endif
	uint32_t is_hf32, tensor_count;
	struct record_tensor {
		uint32_t is_output, format, type, dims[RECORD_DIMS];
	} tensors[MOST_TENSORS];
};

static void add_tensor(void *context, const struct inner_tensor *tensor, enum side side)
{
	struct record *record = context;
	struct record_tensor *stored = &record->tensors[record->tensor_count++];

	if (record->tensor_count > MOST_TENSORS)
		errx(1, "a captured kernel can have %d tensors at most", MOST_TENSORS);
	*stored = (struct record_tensor){ side, tensor->storage_format, tensor->type, { 0 } };
	for (uint64_t i = 0; i < tensor->storage.rank && i < RECORD_DIMS; i++)
		stored->dims[i] = tensor->storage.dims[i];
}

void capture_kernel(const struct op_executor *executor, uint32_t model, uint32_t stream,
		    uint32_t task)
{
	const struct launcher *launcher = executor->launchers[0];
	struct record *record = session_alloc(sizeof(*record));

	*record = (struct record){ 0x5A5A,
				   5000,
				   805,
				   gettid(),
				   .time = now_ns(),
				   model,
				   session_device(),
				   stream,
				   task,
				   launcher->core,
				   launcher->blocks,
				   launcher->mix_ratio,
				   hash_id(launcher_name(launcher, executor->api)),
				   hash_id(launcher->type) };
	launcher_visit(launcher, add_tensor, record);
	record->length = (char *)&record->tensors[record->tensor_count] - (char *)&record->model;
}
