/*
 * The acl calls, with the vendor's arguments. Up to CANN 8.5 they are all in libascendcl.so; from
 * 9.0 on, the aclrt ones are in libacl_rt.so, which it needs.
 */
#pragma once

#include "tests/sim/libs/runtime.h"

#define ACL_ERROR_INVALID_PARAM 100000
#define ACL_ERROR_NO_CONTEXT 107002
#define ACL_ERROR_RUNTIME 507000
#define ACL_STREAM_FAST_LAUNCH 1U

/* An object of the vendor's that only its own library looks into. */
typedef void *handle;

static inline int acl_result(int runtime_result)
{
	return runtime_result ? ACL_ERROR_RUNTIME + runtime_result : 0;
}

/* Defines a call whose effect the device model has no use for. Its arguments are ignored. */
#define ACCEPTED(name)                                                                             \
	int name(void)                                                                             \
	{                                                                                          \
		return 0;                                                                          \
	}

/* Those that the imitation of torch_npu calls. The real one brings its own declarations. */
int aclrtSetDevice(int32_t device);
int aclrtCreateStreamWithConfig(struct stream **stream, uint32_t priority, uint32_t flags);
int aclrtLaunchKernelWithHostArgs(const struct kernel *kernel, uint32_t blocks,
				  struct stream *stream, const void *config,
				  const uint64_t *arguments);
int aclmdlRIExecuteAsync(struct graph *graph, struct stream *stream);
int aclrtRecordEvent(struct event *event, struct stream *stream);
int aclrtStreamWaitEvent(struct stream *stream, const struct event *event);
int aclrtSynchronizeStream(struct stream *stream);
int aclrtSynchronizeStreamWithTimeout(struct stream *stream, int32_t timeout_ms);
int aclrtSynchronizeEvent(const struct event *event);
int aclrtSynchronizeDeviceWithTimeout(int32_t timeout_ms);
int aclrtMalloc(uint64_t *address, size_t bytes, uint32_t policy);
int aclrtFree(uint64_t address);
int aclrtMemcpy(uint64_t to, size_t room, uint64_t from, size_t bytes, enum copy_kind kind);
int aclrtMemcpyAsync(uint64_t to, size_t room, uint64_t from, size_t bytes, enum copy_kind kind,
		     struct stream *stream);
