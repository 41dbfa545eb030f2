#include <stdlib.h>

#include "tests/sim/libs/cann.h"
#include "tests/sim/libs/plan.h"

static _Thread_local struct op_executor *current_executor;

/* Like the vendor's, this notes in thread-local state which operator is being launched. */
void InitL2Phase2Context(const char *name, struct op_executor *executor)
{
	executor->name_hash = strlen(name);
	current_executor = executor;
	while (*name)
		current_executor->name_hash = current_executor->name_hash * 31 + (uint8_t)*name++;
}

static int run(struct op_executor *executor, struct stream *stream, const void *workspace,
	       uint64_t workspace_bytes)
{
	struct plan plan;
	int result = 0;

	if (!executor || (workspace_bytes && !workspace))
		return ACL_ERROR_INVALID_PARAM;
	plan = plan_take(executor->type);
	for (uint32_t i = 0; !result && i < plan.launches; i++)
		result = rtsLaunchKernelWithHostArgs(plan.kernel, KERNEL_BLOCKS, stream, NULL,
						     &plan.device_ns);
	return acl_result(result);
}

int CommonOpExecutorRun(void *workspace, uint64_t workspace_bytes, struct op_executor *executor,
			struct stream *stream)
{
	return run(executor, stream, workspace, workspace_bytes);
}

int NnopbaseRunWithWorkspace(struct op_executor *executor, struct stream *stream, void *workspace,
			     uint64_t workspace_bytes)
{
	return run(executor, stream, workspace, workspace_bytes);
}

/* An operator's arguments. A probe sees what the caller passes, but the model has no use for it. */
#define ARGUMENT(kind)                                                                             \
	handle aclCreate##kind(void)                                                               \
	{                                                                                          \
		return session_alloc(1);                                                           \
	}                                                                                          \
	int aclDestroy##kind(handle object)                                                        \
	{                                                                                          \
		free(object);                                                                      \
		return 0;                                                                          \
	}

ARGUMENT(Tensor)
ARGUMENT(Scalar)
ARGUMENT(IntArray)
ARGUMENT(FloatArray)
ARGUMENT(BoolArray)

/* A list owns its members. */
#define ARGUMENT_LIST(kind)                                                                        \
	handle aclCreate##kind##List(const handle *members, uint64_t count)                        \
	{                                                                                          \
		void **list = session_alloc((count + 1) * sizeof(*list));                          \
                                                                                                   \
		return memcpy(list, members, count * sizeof(*list));                               \
	}                                                                                          \
	int aclDestroy##kind##List(void **list)                                                    \
	{                                                                                          \
		for (void **member = list; member && *member; member++)                            \
			free(*member);                                                             \
		free(list);                                                                        \
		return 0;                                                                          \
	}

ARGUMENT_LIST(Tensor)
ARGUMENT_LIST(Scalar)
