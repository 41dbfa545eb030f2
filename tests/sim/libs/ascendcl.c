#include "tests/sim/libs/cann.h"

#define ACL_ERROR_RUNTIME 507000
#define APPLICATION_MODULE 33

static int translate(int result)
{
	return result ? ACL_ERROR_RUNTIME + result : 0;
}

int aclrtLaunchKernelWithHostArgs(const struct kernel *kernel, uint32_t blocks,
				  struct stream *stream, const void *config,
				  const uint64_t *arguments)
{
	return translate(rtsLaunchKernelWithHostArgs(kernel, blocks, stream, config, arguments));
}

int aclmdlRIExecuteAsync(struct graph *graph, struct stream *stream)
{
	return translate(rtModelExecute(graph, stream, 0));
}

int aclrtSynchronizeStream(struct stream *stream)
{
	return translate(rtStreamSynchronize(stream));
}

int aclrtSynchronizeStreamWithTimeout(struct stream *stream, int32_t timeout_ms)
{
	return translate(rtStreamSynchronizeWithTimeout(stream, timeout_ms));
}

int aclrtSynchronizeEvent(const struct event *event)
{
	return translate(rtEventSynchronize(event));
}

int aclrtSynchronizeDeviceWithTimeout(int32_t timeout_ms)
{
	return translate(rtDeviceSynchronizeWithTimeout(timeout_ms));
}

int aclrtMalloc(uint64_t *address, size_t bytes, uint32_t policy)
{
	return translate(rtMalloc(address, bytes, policy, APPLICATION_MODULE));
}

int aclrtFree(uint64_t address)
{
	return translate(rtFree(address));
}

int aclrtMemcpy(uint64_t to, size_t room, uint64_t from, size_t bytes, enum copy_kind kind)
{
	return translate(rtMemcpy(to, room, from, bytes, kind));
}

int aclrtMemcpyAsync(uint64_t to, size_t room, uint64_t from, size_t bytes, enum copy_kind kind,
		     struct stream *stream)
{
	return translate(rtMemcpyAsync(to, room, from, bytes, kind, stream));
}
