/* The aclrt calls: a thin layer over the runtime. */
#include <poll.h>
#include <stdlib.h>

#include "tests/sim/libs/acl.h"
#include "tests/sim/libs/truth.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

#define APPLICATION_MODULE 33
#define DEVICE_BYTES (64ULL << 30)
#define HOST_ALIGNMENT 64
#define CORES 24
#define NO_DEVICE (-1)

static pthread_mutex_t device_lock = PTHREAD_MUTEX_INITIALIZER;
/* A simulated job has one device. The address of this is its context. */
static _Atomic int32_t job_device = NO_DEVICE;
static _Thread_local bool has_context;

ACCEPTED(aclrtResetDevice)
ACCEPTED(aclrtSetDeviceSatMode)
ACCEPTED(aclrtSetOpExecuteTimeOutV2)
ACCEPTED(aclrtSetOpWaitTimeout)
ACCEPTED(aclrtSetStreamFailureMode)
ACCEPTED(aclrtDestroyStreamForce)
ACCEPTED(aclrtResetEvent)
ACCEPTED(aclrtGetLastError)
ACCEPTED(aclrtPeekAtLastError)
ACCEPTED(aclrtMemset)
ACCEPTED(aclrtCtxSetSysParamOpt)
ACCEPTED(aclrtMemsetAsync)
ACCEPTED(aclrtDestroyStream)
ACCEPTED(aclrtSetOpExecuteTimeOut)
ACCEPTED(aclrtSetExceptionInfoCallback)
ACCEPTED(aclrtSubscribeReport)
ACCEPTED(aclrtAllocatorDestroyDesc)
ACCEPTED(aclrtAllocatorRegister)
ACCEPTED(aclrtAllocatorUnregister)
ACCEPTED(aclrtAllocatorSetObjToDesc)
ACCEPTED(aclrtAllocatorSetAllocFuncToDesc)
ACCEPTED(aclrtAllocatorSetFreeFuncToDesc)
ACCEPTED(aclrtAllocatorSetAllocAdviseFuncToDesc)
ACCEPTED(aclrtAllocatorSetGetAddrFromBlockFuncToDesc)
ACCEPTED(aclrtMapMem)
ACCEPTED(aclrtUnmapMem)
ACCEPTED(aclrtReleaseMemAddress)

/* The device reads no host memory, so what would wait for it may be done at once. */
int aclrtLaunchCallback(void (*callback)(void *), void *argument)
{
	callback(argument);
	return 0;
}

int aclrtProcessReport(int32_t timeout_ms)
{
	poll(NULL, 0, timeout_ms);
	return 0;
}

handle aclrtAllocatorCreateDesc(void)
{
	return &job_device;
}

/* 1 is the host. */
int aclrtGetRunMode(int *mode)
{
	*mode = 1;
	return 0;
}

int aclrtGetDeviceCount(uint32_t *count)
{
	*count = session_model()->device_count;
	return 0;
}

const char *aclrtGetSocName(void)
{
	return "Ascend910B3";
}

int aclrtGetDeviceInfo(uint32_t device, int attribute, int64_t *value)
{
	*value = CORES;
	return 0;
}

/* Each thread calls it again. */
int aclrtSetDevice(int32_t device)
{
	int result = 0;

	pthread_mutex_lock(&device_lock);
	if (job_device == NO_DEVICE) {
		result = acl_result(rtSetDevice(device));
		job_device = device;
	} else if (device != job_device) {
		result = ACL_ERROR_INVALID_PARAM;
	}
	pthread_mutex_unlock(&device_lock);
	has_context |= !result;
	return result;
}

int aclrtGetDevice(int32_t *device)
{
	if (!has_context)
		return ACL_ERROR_NO_CONTEXT;
	*device = job_device;
	return 0;
}

int aclrtGetCurrentContext(void **context)
{
	*context = has_context ? &job_device : NULL;
	return has_context ? 0 : ACL_ERROR_NO_CONTEXT;
}

int aclrtSetCurrentContext(void *context)
{
	if (context != &job_device)
		return ACL_ERROR_INVALID_PARAM;
	has_context = true;
	return 0;
}

int aclrtGetPrimaryCtxState(int32_t device, uint32_t *flags, int32_t *is_active)
{
	*is_active = device == job_device;
	return 0;
}

int aclrtCreateStreamWithConfig(struct stream **stream, uint32_t priority, uint32_t flags)
{
	return acl_result(
		rtStreamCreateWithFlags(stream, (int32_t)priority,
					flags & ACL_STREAM_FAST_LAUNCH ? STREAM_FAST_LAUNCH : 0));
}

int aclrtCreateStream(struct stream **stream)
{
	return aclrtCreateStreamWithConfig(stream, 0, 0);
}

/* 0 is done. */
int aclrtStreamQuery(struct stream *stream, int *status)
{
	*status = rtStreamQuery(stream) != HAL_OK;
	return 0;
}

/* No stream is ever being captured into a graph. */
int aclmdlRICaptureGetInfo(struct stream *stream, int *status, struct graph **graph)
{
	*status = 0;
	return 0;
}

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

int aclrtCreateEventWithFlag(struct event **event, uint32_t flags)
{
	*event = session_alloc(sizeof(**event));
	return 0;
}

int aclrtCreateEventExWithFlag(struct event **event, uint32_t flags)
{
	return aclrtCreateEventWithFlag(event, flags);
}

int aclrtDestroyEvent(struct event *event)
{
	free(event);
	return 0;
}

int aclrtRecordEvent(struct event *event, struct stream *stream)
{
	return truth_note_if_step(event) ? 0 : acl_result(rtEventRecord(event, stream));
}

int aclrtStreamWaitEvent(struct stream *stream, const struct event *event)
{
	return acl_result(rtStreamWaitEvent(stream, event));
}

/* 1 is done. */
int aclrtQueryEventStatus(const struct event *event, int *status)
{
	*status = rtEventQuery(event) == HAL_OK;
	return 0;
}

/* 0 is done. */
int aclrtQueryEventWaitStatus(const struct event *event, int *status)
{
	*status = rtEventQuery(event) != HAL_OK;
	return 0;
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

int aclrtSynchronizeDevice(void)
{
	return acl_result(rtDeviceSynchronize());
}

int aclrtSynchronizeDeviceWithTimeout(int32_t timeout_ms)
{
	return acl_result(rtDeviceSynchronizeWithTimeout(timeout_ms));
}

int aclrtGetMemInfo(int kind, size_t *unused_bytes, size_t *total_bytes)
{
	*unused_bytes = *total_bytes = DEVICE_BYTES;
	return 0;
}

int aclrtMalloc(uint64_t *address, size_t bytes, uint32_t policy)
{
	return acl_result(rtMalloc(address, bytes, policy, APPLICATION_MODULE));
}

int aclrtMallocAlign32(uint64_t *address, size_t bytes, uint32_t policy)
{
	return aclrtMalloc(address, bytes, policy);
}

int aclrtFree(uint64_t address)
{
	return acl_result(rtFree(address));
}

/* Addresses with nothing behind them yet, far from those that the driver hands out. */
int aclrtReserveMemAddress(uint64_t *address, size_t bytes)
{
	static _Atomic uint64_t reserved = DEVICE_MEMORY_END;

	*address = atomic_fetch_sub(&reserved, bytes) - bytes;
	return 0;
}

int aclrtMallocPhysical(uint64_t *memory, size_t bytes)
{
	return aclrtMalloc(memory, bytes, 0);
}

int aclrtFreePhysical(uint64_t memory)
{
	return aclrtFree(memory);
}

int aclrtMallocHost(void **memory, size_t bytes)
{
	return posix_memalign(memory, HOST_ALIGNMENT, bytes) ? ACL_ERROR_INVALID_PARAM : 0;
}

int aclrtMallocHostWithCfg(void **memory, uint64_t bytes, const void *config)
{
	return aclrtMallocHost(memory, bytes);
}

int aclrtFreeHost(void *memory)
{
	free(memory);
	return 0;
}

/* The device computes nothing, so all that is read back is zero. */
static void read_back(uint64_t to, size_t bytes, enum copy_kind kind)
{
	if (kind == COPY_D2H && to != UNBACKED_HOST_MEMORY)
		memset((void *)to, 0, bytes); /* NOLINT(performance-no-int-to-ptr) */
}

int aclrtMemcpy(uint64_t to, size_t room, uint64_t from, size_t bytes, enum copy_kind kind)
{
	int result = rtMemcpy(to, room, from, bytes, kind);

	if (!result)
		read_back(to, bytes, kind);
	return acl_result(result);
}

int aclrtMemcpyAsync(uint64_t to, size_t room, uint64_t from, size_t bytes, enum copy_kind kind,
		     struct stream *stream)
{
	int result = rtMemcpyAsync(to, room, from, bytes, kind, stream);

	if (!result)
		read_back(to, bytes, kind);
	return acl_result(result);
}

int aclrtMemcpyAsyncWithCondition(uint64_t to, size_t room, uint64_t from, size_t bytes,
				  enum copy_kind kind, struct stream *stream)
{
	return aclrtMemcpyAsync(to, room, from, bytes, kind, stream);
}
