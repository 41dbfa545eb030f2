/* Reads the state of a CPython interpreter from inside its own thread. */
#pragma once

#include "bpf/common.bpf.h"

/* Emits EVENT_PYTHON, stamped `now`, if the current thread is running Python. */
INLINE void python_observe(void *ctx, enum python_moment moment, __u64 now)
{
	(void)ctx, (void)moment, (void)now;
}
