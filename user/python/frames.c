#include "user/python/frames.h"

#include "user/process/proxy.h"

struct frames_request {
	pid_t pid;
	struct python_offsets offsets;
	uint64_t slot;
};

int python_code_fingerprint(const struct memory *memory, const struct python_offsets *offsets,
			    uint64_t code, uint8_t head[PYTHON_CODE_HEAD], uint32_t *out)
{
	int err = memory_read(memory, code, head, PYTHON_CODE_HEAD);
	uint64_t name;

	if (err)
		return err;
	name = python_word(head, offsets->code_name);
	*out = python_fingerprint(offsets, head, memory_word(memory, name + PYTHON_TEXT_HASH));
	return 0;
}

size_t python_frames_copy(const struct memory *memory, const struct python_offsets *offsets,
			  uint64_t state, struct python_frame out[PYTHON_MAX_FRAMES])
{
	uint64_t frame = memory_word(memory, state + offsets->thread_frame);
	_Alignas(uint64_t) uint8_t copy[UINT8_MAX];
	size_t count;

	if (offsets->has_cframe)
		frame = memory_word(memory, frame + offsets->cframe_frame);
	for (count = 0; frame && count < PYTHON_MAX_FRAMES; count++) {
		if (memory_read(memory, frame, copy, offsets->frame_size))
			return 0;
		frame = python_frame_take(offsets, copy, &out[count]);
		if (python_code_fingerprint(memory, offsets, out[count].code, copy,
					    &out[count].fingerprint))
			return 0;
	}
	return count;
}

static ssize_t run_copy(const struct proxy_arguments *arguments)
{
	struct frames_request request = *(const struct frames_request *)arguments->input;
	struct memory memory = { memory_read_in_proxy, &request.pid };
	uint64_t state = memory_word(&memory, request.slot);
	size_t count =
		state ? python_frames_copy(&memory, &request.offsets, state, arguments->output) : 0;

	return (ssize_t)(count * sizeof(struct python_frame));
}

size_t python_frames_of_thread(pid_t pid, const struct python_offsets *offsets, uint64_t slot,
			       struct python_frame out[PYTHON_MAX_FRAMES])
{
	struct frames_request request = { pid, *offsets, slot };
	ssize_t size = proxy_call(&(struct proxy_call){
		.run = run_copy,
		.input = &request,
		.input_size = sizeof(request),
		.output = out,
		.output_size = PYTHON_MAX_FRAMES * sizeof(*out),
		.resource = { RESOURCE_MEMORY, pid, NULL },
	});

	return (size_t)MAX(size, 0) / sizeof(*out);
}
