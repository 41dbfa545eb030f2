/* Old-style operators, which are compiled at run time and go by their type. */
#include <stdio.h>

#include "tests/sim/libs/cann.h"
#include "tests/sim/libs/plan.h"
#include "tests/sim/libs/truth.h"

/* The tensors and attributes mean nothing to the device model. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

#define OPTION_VALUE "disable"

ACCEPTED(aclSetCompileopt)
ACCEPTED(aclrtSetSysParamOpt)
ACCEPTED(aclrtCtxSetSysParamOpt)

/* torch_npu asks only whether every operator is to be compiled at run time. */
size_t aclGetCompileoptSize(int option)
{
	return sizeof(OPTION_VALUE);
}

int aclGetCompileopt(int option, char *value, size_t size)
{
	snprintf(value, size, OPTION_VALUE);
	return 0;
}

static struct plan compile(const char *type)
{
	struct plan plan = plan_take(type, 1);
	uint64_t start = now_ns();

	session_spin(plan.compile_ns);
	if (plan.compile_ns)
		truth_note("compile", start, now_ns());
	return plan;
}

static int compile_and_execute(const char *type, struct stream *stream)
{
	struct plan plan = compile(type);

	return rtsLaunchKernelWithHostArgs(plan.kernel, plan.kernel->blocks, stream, NULL,
					   &plan.device_ns);
}

int aclopCompile(const char *type, int input_count, const void *input_descriptions,
		 int output_count, const void *output_descriptions, const void *attributes,
		 int engine, int compile_flag, const char *path)
{
	compile(type);
	return 0;
}

int aclopCompileAndExecute(ACLOP_PARAMETERS)
{
	return *type ? acl_result(compile_and_execute(type, stream)) : ACL_ERROR_INVALID_PARAM;
}

int aclopCompileAndExecuteV2(ACLOP_PARAMETERS)
{
	return *type ? acl_result(compile_and_execute(type, stream)) : ACL_ERROR_INVALID_PARAM;
}
