#include "hal/abi/symbols.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "hal/abi/probe_points.h"

#define ARG(n) (1U << (n))
/* x86-64 passes a seventh argument beside the return address, so asking for it keeps that in place.
 */
#define RETURN_ADDRESS ARG(6)

const char *const vendor_libraries[] = {
	HAL_LIBRARY,  "libruntime.so",	       "libascendcl.so",	"libnnopbase.so",
	"libhccl.so", "libacl_op_compiler.so", "libacl_tdt_channel.so", "libms_tools_ext.so",
	NULL,
};

/* What a row of PROBE_POINTS means here. */
#define ARG64(n) ARG(n)
#define ARG32(n) ARG(n)
#define NO_ARG 0U
#define TIMED_EXIT "call_exit"
#define RANGE_EXIT "call_exit"
#define INSTANT_EXIT NULL
#define MARK_EXIT NULL
#define ONE(a, ...) { a, __VA_ARGS__ },
#define TWO(a, b, ...) ONE(a, __VA_ARGS__) ONE(b, __VA_ARGS__)
#define THREE(a, b, c, ...) ONE(a, __VA_ARGS__) TWO(b, c, __VA_ARGS__)
#define FOURTH(a, b, c, chosen, ...) chosen
#define SYMBOLS(program, group, shape, id, first, second, ...)                                     \
	FOURTH(__VA_ARGS__, THREE, TWO, ONE, 0)                                                    \
	(__VA_ARGS__, group, (first) | (second), #program, shape##_EXIT)

/* Sends and operator names have programs of their own, which follow pointers. */
const struct vendor_symbol vendor_symbols[] = {
	{ "halSqTaskSend", GROUP_SENDS, ARG(0) | ARG(1), "task_send", NULL },
	{ "halSqMsgSend", GROUP_SENDS, ARG(0) | ARG(1), "message_send", NULL },
	{ "halSqMemGet", GROUP_SENDS, ARG(2), "slot_enter", "slot_exit" },
	{ "_Z19InitL2Phase2ContextPKcP13aclOpExecutor", GROUP_NAMES, ARG(0), "operator_name",
	  NULL },
	{ "_Z19CommonOpExecutorRunPvmP13aclOpExecutorS_", GROUP_NAMES, 0, NULL, "executor_exit" },
	{ "NnopbaseRunWithWorkspace", GROUP_NAMES, RETURN_ADDRESS, "operator_generated",
	  "operator_exit" },
	{ "aclopCompileAndExecute", GROUP_NAMES, ARG(0), "operator_single", "operator_exit" },
	{ "aclopCompileAndExecuteV2", GROUP_NAMES, ARG(0), "operator_single", "operator_exit" },
	PROBE_POINTS(SYMBOLS) /* and the end: */
	{ NULL, 0, 0, NULL, NULL },
};

const char *const vendor_variables[] = {
	"RANK",
	"LOCAL_RANK",
	"WORLD_SIZE",
	"MASTER_ADDR",
	"MASTER_PORT",
	"RANK_ID",
	"RANK_SIZE",
	"DEVICE_ID",
	"ASCEND_RT_VISIBLE_DEVICES",
	"TASK_QUEUE_ENABLE",
	"PER_STREAM_QUEUE",
	"ASCEND_LAUNCH_BLOCKING",
	"CPU_AFFINITY_CONF",
	"OMP_NUM_THREADS",
	"OMP_PROC_BIND",
	"OMP_WAIT_POLICY",
	"ASCEND_GLOBAL_LOG_LEVEL",
	"HCCL_RDMA_TC",
	"HCCL_RDMA_SL",
	"HCCL_ALGO",
	"ACLNN_CACHE_LIMIT",
	"HOST_CACHE_CAPACITY",
	"ASCEND_ENHANCE_ENABLE",
	"PYTORCH_NPU_ALLOC_CONF",
	NULL,
};

static int parse_rank(const char *value)
{
	char *end;
	long long rank;

	if (!value)
		return -1;
	rank = strtoll(value, &end, 10);
	return end > value && !*end && rank >= 0 && rank <= INT_MAX ? (int)rank : -1;
}

int rank_from_variables(const char *rank, const char *rank_id)
{
	return parse_rank(rank) >= 0 ? parse_rank(rank) : parse_rank(rank_id);
}

static bool starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool is_generated_operator(const char *function)
{
	return starts_with(function, "aclnn");
}

bool is_above_runtime(const char *library)
{
	static const char *const parts[] = { "python", "torch",	   "libc10", "mindspore",
					     "opapi",  "nnopbase", "libatb" };

	for (size_t i = 0; i < sizeof(parts) / sizeof(parts[0]); i++) {
		if (strstr(library, parts[i]))
			return true;
	}
	return false;
}

bool is_consumer_thread(const char *name)
{
	/* torch_npu's, then MindSpore's pipeline stages. */
	return starts_with(name, "acl_thread") || starts_with(name, "frontend_queue") ||
	       starts_with(name, "backend_queue") || starts_with(name, "launch_queue") ||
	       starts_with(name, "bprop_queue") || starts_with(name, "batch_launch_");
}

bool is_backward_thread(const char *name)
{
	return starts_with(name, "pt_autograd");
}

bool is_recycler_thread(const char *name)
{
	return starts_with(name, "RT_RECYCLE");
}

int forwarder_device(const char *name)
{
	const char *digits = name + strlen("dev");
	char *end;
	long device;

	if (!starts_with(name, "dev"))
		return -1;
	device = strtol(digits, &end, 10);
	return end > digits && device >= 0 && strcmp(end, "_sq_task") == 0 ? (int)device : -1;
}

bool is_driver_interrupt(const char *name)
{
	return strstr(name, "sq_send_trigger") || strstr(name, "cq_update");
}
