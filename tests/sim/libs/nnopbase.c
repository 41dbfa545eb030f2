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

int NnopbaseRunWithWorkspace(struct op_executor *executor, struct stream *stream, void *workspace,
			     uint64_t workspace_bytes)
{
	struct plan plan;

	if (!executor || (workspace_bytes && !workspace))
		return ACL_ERROR_INVALID_PARAM;
	plan = plan_take(executor->type);
	return acl_result(rtsLaunchKernelWithHostArgs(plan.kernel, KERNEL_BLOCKS, stream, NULL,
						      &plan.device_ns));
}
