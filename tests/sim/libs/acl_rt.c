#include "tests/sim/libs/cann.h"

#define APPLICATION_MODULE 33

int aclrtLaunchKernelWithHostArgs(const struct kernel *kernel, uint32_t blocks,
				  struct stream *stream, const void *config,
				  const uint64_t *arguments)
{
	return acl_result(rtsLaunchKernelWithHostArgs(kernel, blocks, stream, config, arguments));
}

int aclmdlRIExecuteAsync(struct graph *graph, struct stream *stream)
{
	return acl_result(rtModelExecute(graph, stream, 0));
}

int aclrtSynchronizeStream(struct stream *stream)
{
	return acl_result(rtStreamSynchronize(stream));
}

int aclrtSynchronizeStreamWithTimeout(struct stream *stream, int32_t timeout_ms)
{
	return acl_result(rtStreamSynchronizeWithTimeout(stream, timeout_ms));
}

int aclrtSynchronizeEvent(const struct event *event)
{
	return acl_result(rtEventSynchronize(event));
}

int aclrtSynchronizeDeviceWithTimeout(int32_t timeout_ms)
{
	return acl_result(rtDeviceSynchronizeWithTimeout(timeout_ms));
}

int aclrtMalloc(uint64_t *address, size_t bytes, uint32_t policy)
{
	return acl_result(rtMalloc(address, bytes, policy, APPLICATION_MODULE));
}

int aclrtFree(uint64_t address)
{
	return acl_result(rtFree(address));
}

int aclrtMemcpy(uint64_t to, size_t room, uint64_t from, size_t bytes, enum copy_kind kind)
{
	return acl_result(rtMemcpy(to, room, from, bytes, kind));
}

int aclrtMemcpyAsync(uint64_t to, size_t room, uint64_t from, size_t bytes, enum copy_kind kind,
		     struct stream *stream)
{
	return acl_result(rtMemcpyAsync(to, room, from, bytes, kind, stream));
}
