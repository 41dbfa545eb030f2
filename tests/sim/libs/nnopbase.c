/* The second phase of an operator, and the first of a generated one. */
#include "tests/sim/libs/cann.h"
#include "tests/sim/libs/plan.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

#define GENERATED_MAGIC 0x19A312F588ULL

static _Thread_local struct {
	const char *name;
	uint32_t name_hash;
	const struct op_executor *executor;
} current;

/* Like the vendor's, this notes in thread-local state which operator is being launched. */
void InitL2Phase2Context(const char *name, struct op_executor *executor)
{
	current.name = name;
	current.executor = executor;
	current.name_hash = strlen(name);
	while (*name)
		current.name_hash = current.name_hash * 31 + (uint8_t)*name++;
}

static int run(struct op_executor *executor, struct stream *stream, const void *workspace,
	       uint64_t workspace_bytes)
{
	struct plan plan;
	int result = 0;

	if (!executor || (workspace_bytes && !workspace))
		return ACL_ERROR_INVALID_PARAM;
	plan = plan_take(current.name, executor_unwrap(executor)->launcher_count ?: 1);
	for (uint32_t i = 0; !result && i < plan.launches; i++)
		result = rtsLaunchKernelWithHostArgs(plan.kernel, plan.kernel->blocks, stream, NULL,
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

struct op_executor *NnopbaseGetExecutor(void *space, const char *type)
{
	static _Thread_local struct op_executor pooled = { .wrapper_magic = GENERATED_MAGIC };

	pooled.api = type;
	return &pooled;
}

int NnopbaseAddInput(struct op_executor *executor, const struct acl_tensor *tensor, uint32_t index)
{
	return executor->api ? 0 : ACL_ERROR_INVALID_PARAM;
}

int NnopbaseAddOutput(struct op_executor *executor, const struct acl_tensor *tensor, uint32_t index)
{
	return executor->api && tensor ? 0 : ACL_ERROR_INVALID_PARAM;
}
