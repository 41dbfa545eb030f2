/* The input's first byte picks a version of CPython, and the rest is the job's memory. */
#include "tests/fuzz/image.h"
#include "user/python/frames.h"
#include "user/python/interpreter.h"
#include "user/python/modules.h"
#include "user/python/stacks.h"
#include "user/python/thread_names.h"

static void check_stack(struct python_stacks *stacks, const struct python_frame *frames,
			size_t count, uint64_t now_ns)
{
	struct frame_name names[PYTHON_MAX_NAMES];
	size_t named = python_stack_name(stacks, frames, count, now_ns, names);

	if (named > count + 1)
		abort();
	/* This reads each text, which a later frame must not have freed. */
	for (size_t i = 0; i < named; i++)
		frame_name_text(&names[i]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct image image = { data + 1, size - 1 };
	struct memory memory = { read_image, &image };
	struct python_build build = { .runtime = 8, .runtime_size = size };
	struct python_stacks stacks = { .memory = &memory, .build = &build };
	struct python_frame frames[PYTHON_MAX_FRAMES];
	static struct python_thread_name names[PYTHON_MAX_THREAD_NAMES];
	struct python_interpreter interpreter;
	size_t count;

	if (size < 2 * sizeof(uint64_t))
		return 0;
	build.layout = python_layout(9 + data[0] % 6, data[0] / 32);
	count = python_frames_copy(&memory, &build.layout->offsets, 1, frames);
	build.code_type = count ? memory_word(&memory, frames[0].code + PYTHON_OBJECT_TYPE) : 0;
	python_interpreter_find(&memory, &build, &interpreter);
	python_state_slot_find(&memory, &build, 1);
	python_thread_names_read(&memory, &build, names);
	python_module_read(&memory, build.layout, 8, 16, &(struct python_module){ 0 });
	/* The second time, what was remembered is too old and is read again. */
	check_stack(&stacks, frames, count, 0);
	check_stack(&stacks, frames, count, 9 * NS_PER_S);
	python_stacks_free(&stacks);
	return 0;
}
