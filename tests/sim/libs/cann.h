/* The libraries above the runtime. */
#pragma once

#include "tests/sim/libs/runtime.h"

/* libascendcl.so: forwards to the runtime. */
int aclrtLaunchKernelWithHostArgs(const struct kernel *kernel, uint32_t blocks,
				  struct stream *stream, const void *config,
				  const uint64_t *arguments);
int aclmdlRIExecuteAsync(struct graph *graph, struct stream *stream);
int aclrtSynchronizeStream(struct stream *stream);
int aclrtSynchronizeStreamWithTimeout(struct stream *stream, int32_t timeout_ms);
int aclrtSynchronizeEvent(const struct event *event);
int aclrtSynchronizeDeviceWithTimeout(int32_t timeout_ms);
int aclrtMalloc(uint64_t *address, size_t bytes, uint32_t policy);
int aclrtFree(uint64_t address);
int aclrtMemcpy(uint64_t to, size_t room, uint64_t from, size_t bytes, enum copy_kind kind);
int aclrtMemcpyAsync(uint64_t to, size_t room, uint64_t from, size_t bytes, enum copy_kind kind,
		     struct stream *stream);

/* libnnopbase.so */
struct op_executor {
	uint32_t name_hash;
};

void InitL2Phase2Context(const char *name, struct op_executor *executor) __asm__(
	"_Z19InitL2Phase2ContextPKcP13aclOpExecutor");

/* libacl_op_compiler.so. In place of the tensors, `cost_ns` is the CPU time that it takes. */
int aclopCompile(const char *type, uint64_t cost_ns);
int aclopCompileAndExecute(const char *type, uint64_t cost_ns, const struct kernel *kernel,
			   uint64_t device_ns, struct stream *stream);

/* libhccl.so. A collective runs for 1 ns an element, from when the last rank reaches it. */
struct hccl_comm;

int HcclCommInitRootInfo(uint32_t ranks, const uint32_t *group, uint32_t rank,
			 struct hccl_comm **comm);
int HcclAllReduce(const void *send, void *receive, uint64_t count, int type, int operation,
		  struct hccl_comm *comm, struct stream *stream);
int HcclReduceScatter(const void *send, void *receive, uint64_t count, int type, int operation,
		      struct hccl_comm *comm, struct stream *stream);
int HcclAllGather(const void *send, void *receive, uint64_t count, int type, struct hccl_comm *comm,
		  struct stream *stream);
int HcclBroadcast(void *buffer, uint64_t count, int type, uint32_t root, struct hccl_comm *comm,
		  struct stream *stream);

/* libacl_tdt_channel.so. A launch of `graph` runs `steps` steps, each on one dataset. */
struct acltdt_channel *acltdtCreateChannelWithCapacity(struct graph *graph, uint32_t steps,
						       size_t capacity);
/* The dataset is how long its step runs. Blocks while the channel is full; -1 is no timeout. */
int acltdtSendTensor(struct acltdt_channel *channel, const uint64_t *dataset, int32_t timeout_ms);

/* libms_tools_ext.so */
void mstxMarkA(const char *text, struct stream *stream);
uint64_t mstxRangeStartA(const char *text, struct stream *stream);
void mstxRangeEnd(uint64_t id);
void mstxDomainMarkA(const void *domain, const char *text, struct stream *stream);
uint64_t mstxDomainRangeStartA(const void *domain, const char *text, struct stream *stream);
void mstxDomainRangeEnd(const void *domain, uint64_t id);
