/* Reads how a job is spread over ranks: HCCL's groups, and MindSpore's parallel context. */
#pragma once

#include "user/process/library.h"

#define GROUP_NAME_SIZE 128

struct parallel_context {
	char mode[32];
	int64_t devices, rank, stages;
};

/* Both return false unless the self-check passes. */
bool communicator_name(pid_t pid, uint64_t communicator, char out[GROUP_NAME_SIZE]);
bool parallel_context_of(pid_t pid, struct parallel_context *out);
