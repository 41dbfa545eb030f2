/* Copies frames as the probes do, for a thread that stands still and so passes no probe. */
#pragma once

#include <sys/types.h>

#include "bpf/python_state.h"
#include "user/process/memory.h"

/* The fingerprint of the object at `code`, as it is now. Its start is left in `head`. */
int python_code_fingerprint(const struct memory *memory, const struct python_offsets *offsets,
			    uint64_t code, uint8_t head[PYTHON_CODE_HEAD], uint32_t *out);

/* Of the thread with this PyThreadState. Returns how many; 0 if any could not be read. */
size_t python_frames_copy(const struct memory *memory, const struct python_offsets *offsets,
			  uint64_t state, struct python_frame out[PYTHON_MAX_FRAMES]);
/* The same for a live thread whose state is in `slot`, in one call of the proxy. */
size_t python_frames_of_thread(pid_t pid, const struct python_offsets *offsets, uint64_t slot,
			       struct python_frame out[PYTHON_MAX_FRAMES]);
