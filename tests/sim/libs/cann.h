/* The libraries above the runtime. */
#pragma once

#include "tests/sim/libs/executors.h"

/* libnnopbase.so */
void InitL2Phase2Context(const char *name, struct op_executor *executor) __asm__(
	"_Z19InitL2Phase2ContextPKcP13aclOpExecutor");

/* Launches all the kernels of a built-in operator. */
int CommonOpExecutorRun(
	void *workspace, uint64_t workspace_bytes, struct op_executor *executor,
	struct stream *stream) __asm__("_Z19CommonOpExecutorRunPvmP13aclOpExecutorS_");
/* Runs a generated operator. Its executor knows its type, which is its name less "aclnn". */
int NnopbaseRunWithWorkspace(struct op_executor *executor, struct stream *stream, void *workspace,
			     uint64_t workspace_bytes);

/* The second call of an aclnn operator, in libopapi.so or libcust_opapi.so. */
typedef int aclnn_operator(void *workspace, uint64_t workspace_bytes, struct op_executor *executor,
			   struct stream *stream);

/* libascendcl.so */
handle aclCreateTensorDesc(uint32_t type, int rank, const int64_t *dims, uint32_t format);
int aclDestroyTensorDesc(handle object);

/* libacl_op_compiler.so */
#define ACLOP_PARAMETERS                                                                           \
	const char *type, int input_count, const void *input_descriptions, const void *inputs,     \
		int output_count, const void *output_descriptions, void *outputs,                  \
		const void *attributes, int engine, int compile_flag, const char *path,            \
		struct stream *stream

int aclopCompile(const char *type, int input_count, const void *input_descriptions,
		 int output_count, const void *output_descriptions, const void *attributes,
		 int engine, int compile_flag, const char *path);
int aclopCompileAndExecute(ACLOP_PARAMETERS);
int aclopCompileAndExecuteV2(ACLOP_PARAMETERS);

/* libhccl.so. A collective runs for 1 ns an element, from when the last rank reaches it. */
struct hccl_comm;

/* Of the vendor's root info, only the first word is used: the number of the group. */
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
int HcclReduce(const void *send, void *receive, uint64_t count, int type, int operation,
	       uint32_t root, struct hccl_comm *comm, struct stream *stream);
int HcclAlltoAll(const void *send, uint64_t count, int type, void *receive, uint64_t receive_count,
		 int receive_type, struct hccl_comm *comm, struct stream *stream);
int HcclSend(const void *buffer, uint64_t count, int type, uint32_t peer, struct hccl_comm *comm,
	     struct stream *stream);
int HcclRecv(void *buffer, uint64_t count, int type, uint32_t peer, struct hccl_comm *comm,
	     struct stream *stream);

/* libacl_tdt_channel.so. A launch of `graph` runs `steps` steps, each on one dataset. */
struct acltdt_channel *data_channel_new(struct graph *graph, uint32_t steps, size_t capacity);
/* The dataset is how long its step runs. Blocks while the channel is full; -1 is no timeout. */
int acltdtSendTensor(struct acltdt_channel *channel, const uint64_t *dataset, int32_t timeout_ms);

/* libms_tools_ext.so */
void mstxMarkA(const char *text, struct stream *stream);
uint64_t mstxRangeStartA(const char *text, struct stream *stream);
void mstxRangeEnd(uint64_t id);
void mstxDomainMarkA(const void *domain, const char *text, struct stream *stream);
uint64_t mstxDomainRangeStartA(const void *domain, const char *text, struct stream *stream);
void mstxDomainRangeEnd(const void *domain, uint64_t id);
