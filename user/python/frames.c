#include "user/python/frames.h"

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
