/* The input is a job's memory, with a cache entry, a graph's record and the types at its start. */
#include "hal/abi/executors.h"
#include "hal/abi/flops.h"
#include "tests/fuzz/image.h"
#include "user/cann/attributes.h"
#include "user/cann/graph_records.h"
#include "user/cann/type_names.h"

#define START 8

static void check_kernel(struct cached_kernel *kernel)
{
	static const char *const types[] = { "MatMulV2",
					     "GroupedMatmul",
					     "Conv2D",
					     "Conv2DBackpropInput",
					     "ConvolutionBackward",
					     "FlashAttentionScore" };

	REQUIRE(kernel->tensor_count <= MAX_KERNEL_TENSORS);
	for (uint32_t i = 0; i < kernel->tensor_count; i++)
		REQUIRE(kernel->tensors[i].rank <= TENSOR_DIMS &&
			kernel->tensors[i].is_output <= 1);
	for (size_t i = 0; i < ARRAY_SIZE(types); i++)
		REQUIRE(!(kernel_flops(types[i], (struct tensors){ kernel->tensors,
								   kernel->tensor_count }) < 0));
}

/* The probes copy these. */
static void check_attribute(const struct memory *memory)
{
	uint8_t data[EVENT_ARGUMENT_SIZE];
	struct sentence text = { 0 };
	struct event event;

	memory_read(memory, START, &event, sizeof(event));
	memory_read(memory, START + sizeof(event), data, sizeof(data));
	attribute_say(&text, &event, data);
	REQUIRE(text.length);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct image image = { data, size };
	struct memory memory = { read_image, &image };
	static struct graph_record record;
	struct entry_identity entry = { .address = START };
	char texts[1024];

	if (size < sizeof(uint64_t))
		return 0;
	entry.hash = memory_word(&memory, START + ENTRY_HASH);
	entry.key = memory_word(&memory, START + ENTRY_KEY);
	memory_identifier(&memory, memory_word(&memory, START + ENTRY_NAME), texts,
			  EVENT_NAME_SIZE);
	entry.name_id = profiling_id(texts);
	if (!cache_entry_read(&memory, &entry, data[0] % 2, &record.kernel))
		check_kernel(&record.kernel);
	if (graph_record_read(&memory, START, &record))
		check_kernel(&record.kernel);
	graph_model_read(&memory, START);
	REQUIRE(type_names_read(&memory, START, texts, sizeof(texts)) <= sizeof(texts));
	check_attribute(&memory);
	return 0;
}
