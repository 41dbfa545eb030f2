/*
 * libopapi.so: the built-in operators. torch_npu.py makes its source, which is one OPERATOR() for
 * each name in the wheel.
 */
#pragma once

#include "tests/sim/libs/cann.h"

/*
 * The first call's last arguments are two outputs, at a place that differs by operator. The caller
 * has zeroed both, so no workspace and no executor is an answer that needs no arguments.
 */
#define OPERATOR(name)                                                                             \
	ACCEPTED(name##GetWorkspaceSize)                                                           \
	int name(void *workspace, uint64_t bytes, struct op_executor *unused,                      \
		 struct stream *stream)                                                            \
	{                                                                                          \
		struct op_executor executor = { .type = #name };                                   \
                                                                                                   \
		InitL2Phase2Context(#name, &executor);                                             \
		return CommonOpExecutorRun(workspace, bytes, &executor, stream);                   \
	}
