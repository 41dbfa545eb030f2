/*
 * libopapi.so: the built-in operators. torch_npu.py makes its source, which is one OPERATOR() for
 * each name in the wheel.
 */
#pragma once

#include "tests/sim/libs/cann.h"

#define FOUR(prefix, name) prefix name##0, prefix name##1, prefix name##2, prefix name##3
/* More than any operator has. Those that it lacks are stale registers and the caller's stack. */
#define WORDS(prefix)                                                                              \
	FOUR(prefix, a), FOUR(prefix, b), FOUR(prefix, c), FOUR(prefix, d), FOUR(prefix, e),       \
		FOUR(prefix, f), FOUR(prefix, g), FOUR(prefix, h), FOUR(prefix, i),                \
		FOUR(prefix, j)

static __attribute__((noinline)) int launch(const char *name, void *workspace, uint64_t bytes,
					    struct op_executor *planned, struct stream *stream)
{
	static struct op_executor opaque;
	int result;

	InitL2Phase2Context(name, planned ?: &opaque);
	result = CommonOpExecutorRun(workspace, bytes, planned ?: &opaque, stream);
	if (planned && !planned->is_repeatable)
		executor_free(planned);
	return result;
}

#define OPERATOR(name)                                                                             \
	int name##GetWorkspaceSize(WORDS(uint64_t))                                                \
	{                                                                                          \
		uint64_t words[] = { WORDS() };                                                    \
                                                                                                   \
		return operator_plan(#name, words, sizeof(words) / sizeof(*words));                \
	}                                                                                          \
	int name(void *workspace, uint64_t bytes, struct op_executor *executor,                    \
		 struct stream *stream)                                                            \
	{                                                                                          \
		return launch(#name, workspace, bytes, executor, stream);                          \
	}
