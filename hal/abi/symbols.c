#include "hal/abi/symbols.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "hal/abi/frameworks.h"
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
#define ELEMENTS(count, type) (ARG(count) | ARG(type))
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
	(__VA_ARGS__, group, (first) | (second), #program, shape##_EXIT, NULL)

#define PHASE_2 "_Z19InitL2Phase2ContextPKcP13aclOpExecutor"
#define ACLOP_ARGUMENTS (ARG(0) | ARG(1) | ARG(2) | ARG(4) | ARG(5))
#define AT_ENTRY(name, group, arguments, role)                                                     \
	{                                                                                          \
		name, group, arguments, role, NULL, NULL                                           \
	}
/* A function whose first parameter is a string, as each of libstdc++'s two ABIs spells it. */
#define STRING_ABI_1 "RKSs"
#define STRING_ABI_2 "RKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE"
#define OP_COMMAND(function, rest, arguments, role)                                                \
	{ "_ZN6at_npu6native9OpCommand" function "E" STRING_ABI_1 rest,                            \
	  GROUP_CALLERS,                                                                           \
	  arguments,                                                                               \
	  role,                                                                                    \
	  NULL,                                                                                    \
	  TORCH_NPU_LIBRARY },                                                                     \
	{                                                                                          \
		"_ZN6at_npu6native9OpCommand" function "E" STRING_ABI_2 rest, GROUP_CALLERS,       \
			arguments, role, NULL, TORCH_NPU_LIBRARY                                   \
	}
/* It returns an object, whose place takes the first register on x86-64 alone. */
#define ENTER_NEW "_ZN5torch8autograd8profiler25record_function_enter_newE"
#define RECORD_FUNCTION(parameters)                                                                \
	{                                                                                          \
		ENTER_NEW parameters, GROUP_MARKS, ARG(0) | ARG(1),                                \
		"record_function",    NULL,	   TORCH_LIBRARY                                   \
	},                                                                                         \
	{                                                                                          \
		ENTER_NEW parameters, GROUP_RANGES, ARG(0) | ARG(1), "function_start",             \
			"call_exit", TORCH_LIBRARY                                                 \
	}
#define MINDSPORE(library, name, group, arguments, role, exit_role)                                \
	{                                                                                          \
		"_ZN" name, group, arguments, role, exit_role, library                             \
	}
#define PIPELINE_TASK(library, class)                                                              \
	MINDSPORE("libmindspore_" library ".so", "9mindspore" class "3RunEv", GROUP_CALLERS,       \
		  ARG(0), "deep_take", "deep_done")
/* Its file's name goes on with the Python release. */
#define DATA_ENGINE "_c_dataengine.cpython"
#define MEMORY_POOL "libmindspore_memory_pool.so"

/* Sends and operators have programs of their own, which follow pointers. */
const struct vendor_symbol vendor_symbols[] = {
	AT_ENTRY("halSqTaskSend", GROUP_SENDS, ARG(0) | ARG(1), "task_send"),
	AT_ENTRY("halSqMsgSend", GROUP_SENDS, ARG(0) | ARG(1), "message_send"),
	{ "halSqMemGet", GROUP_SENDS, ARG(2), "slot_enter", "slot_exit", NULL },
	AT_ENTRY(PHASE_2, GROUP_NAMES, ARG(0), "operator_name"),
	{ "_Z19CommonOpExecutorRunPvmP13aclOpExecutorS_", GROUP_NAMES, 0, NULL, "executor_exit",
	  NULL },
	{ "NnopbaseRunWithWorkspace", GROUP_NAMES, RETURN_ADDRESS, "operator_generated",
	  "operator_exit", NULL },
	{ "aclopCompileAndExecute", GROUP_NAMES, ARG(0), "operator_single", "operator_exit", NULL },
	{ "aclopCompileAndExecuteV2", GROUP_NAMES, ARG(0), "operator_single", "operator_exit",
	  NULL },
	RECORD_FUNCTION(STRING_ABI_1 "RKSt8optionalISsE"),
	RECORD_FUNCTION(STRING_ABI_1 "RKN3c108optionalISsEE"),
	RECORD_FUNCTION(STRING_ABI_2 "RKSt8optionalIS7_E"),
	RECORD_FUNCTION(STRING_ABI_2 "RKN3c108optionalIS7_EE"),
	AT_ENTRY(PHASE_2, GROUP_SHAPES, ARG(0) | ARG(1), "deep_executor"),
	AT_ENTRY("NnopbaseGetExecutor", GROUP_SHAPES, ARG(1), "deep_type"),
	AT_ENTRY("NnopbaseAddInput", GROUP_SHAPES, ARG(0) | ARG(1), "deep_input"),
	AT_ENTRY("NnopbaseAddIgnoreContinuesInput", GROUP_SHAPES, ARG(0) | ARG(1), "deep_input"),
	AT_ENTRY("NnopbaseAddDynamicInput", GROUP_SHAPES, ARG(0) | ARG(1), "deep_inputs"),
	AT_ENTRY("NnopbaseAddOutput", GROUP_SHAPES, ARG(0) | ARG(1), "deep_output"),
	AT_ENTRY("NnopbaseAddDynamicOutput", GROUP_SHAPES, ARG(0) | ARG(1), "deep_outputs"),
	AT_ENTRY("NnopbaseRunWithWorkspace", GROUP_SHAPES, ARG(0), "deep_generated"),
	{ "aclCreateTensorDesc", GROUP_SHAPES, ARG(0) | ARG(1) | ARG(2) | ARG(3), "deep_describe",
	  "deep_described", NULL },
	AT_ENTRY("aclopCompileAndExecute", GROUP_SHAPES, ACLOP_ARGUMENTS, "deep_single"),
	AT_ENTRY("aclopCompileAndExecuteV2", GROUP_SHAPES, ACLOP_ARGUMENTS, "deep_single"),
	OP_COMMAND("10RunOpApiV2", "RKSt8functionIFivEEb", ARG(0), "deep_enqueue"),
	OP_COMMAND("8RunOpApi", "St8functionIFivEEb", ARG(0), "deep_enqueue"),
	OP_COMMAND("4Name", "", ARG(1), "deep_command"),
	AT_ENTRY(PHASE_2, GROUP_CALLERS, 0, "deep_caller"),
	AT_ENTRY("NnopbaseRunWithWorkspace", GROUP_CALLERS, 0, "deep_caller"),
	AT_ENTRY("aclopCompileAndExecute", GROUP_CALLERS, 0, "deep_caller"),
	AT_ENTRY("aclopCompileAndExecuteV2", GROUP_CALLERS, 0, "deep_caller"),
	{ "_ZN2at14RecordFunction3endEv", GROUP_RANGES, ARG(0), "function_end", NULL,
	  TORCH_LIBRARY },
	{ TORCH_MEMORY_REPORT, GROUP_TENSORS, ARG(0), "deep_report", NULL, TORCH_NPU_LIBRARY },
	MINDSPORE("libmindspore_pynative.so",
		  "K9mindspore8pynative16PyNativeExecutor7RunGradERKSt10shared_ptrINS_"
		  "4prim13GradOperationEERKN8pybind116objectESB_SB_SB_RKNS8_4argsE",
		  GROUP_MARKS, 0, "cue_backward", NULL),
	MINDSPORE("libmindspore_ms_backend.so",
		  "9mindspore7runtime14GraphScheduler3RunEPNS0_8ActorSetERKSt6vectorIS4_"
		  "ISt10shared_ptrINS_6tensor6TensorEESaIS8_EESaISA_EERKNS_9VectorRefENS0_"
		  "22GraphExecutionStrategyE",
		  GROUP_MARKS, ARG(1), "cue_graph", NULL),
	MINDSPORE(DATA_ENGINE, "9mindspore7dataset11TreeAdapter7GetNextEPNS0_9TensorRowE",
		  GROUP_MARKS, 0, "cue_batch", NULL),
	MINDSPORE(DATA_ENGINE, "9mindspore7dataset9DatasetOp10GetNextRowEPNS0_9TensorRowE",
		  GROUP_DATASET, ARG(0) | ARG(1), "dataset_row", NULL),
	MINDSPORE(MEMORY_POOL, "9mindspore6device15MemBufAllocator6MallocEm", GROUP_TENSORS, ARG(0),
		  "deep_ask", "deep_give"),
	MINDSPORE(MEMORY_POOL,
		  "9mindspore6device15MemBufAllocator4FreeEPNS0_6MemBufENS0_19DynamicMemBufStatusE",
		  GROUP_TENSORS, ARG(0) | ARG(1), "deep_return", NULL),
	MINDSPORE("libmindspore_runtime_pipeline.so",
		  "9mindspore7runtime11AsyncRQueue4PushERKSt10shared_ptrINS0_9AsyncTaskEE",
		  GROUP_CALLERS, ARG(1), "deep_push", NULL),
	PIPELINE_TASK("pynative", "8pynative11PyboostTask"),
	PIPELINE_TASK("pynative", "8pynative12FrontendTask"),
	PIPELINE_TASK("pynative", "8pynative22ViewPyboostPromiseTask"),
	PIPELINE_TASK("pynative", "8pynative23PassthroughFrontendTask"),
	PIPELINE_TASK("pynative_utils", "7runtime15DeviceOpRunTask"),
	PIPELINE_TASK("pynative_utils", "7runtime17PyBoostDeviceTask"),
	PIPELINE_TASK("pynative_utils", "7runtime21PassthroughDeviceTask"),
	PIPELINE_TASK("pynative_utils", "7runtime16DeviceLaunchTask"),
	PIPELINE_TASK("runtime_pipeline", "7runtime12RunGraphTask"),
	PROBE_POINTS(SYMBOLS) /* and the end: */
	{ 0 },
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

bool is_optimizer_step(const char *name)
{
	return starts_with(name, "Optimizer.step#");
}

bool is_builtin_range(const char *name)
{
	return starts_with(name, "Optimizer.") || starts_with(name, "enumerate(DataLoader)") ||
	       starts_with(name, "DistributedDataParallel") || starts_with(name, "FSDP") ||
	       starts_with(name, "FullyShardedDataParallel") || starts_with(name, "Torch-Compiled");
}

bool is_engine_step(const char *function, const char *file)
{
	/* Those of vLLM's and SGLang's workers, and of the engines themselves. */
	static const char *const functions[] = { "execute_model", "sample_tokens", "run_batch",
						 "process_batch_result" };

	for (size_t i = 0; i < sizeof(functions) / sizeof(functions[0]); i++) {
		if (strcmp(function, functions[i]) == 0)
			return true;
	}
	return strcmp(function, "step") == 0 && strstr(file, "engine");
}

unsigned pipeline_stage_of(const char *thread)
{
	if (starts_with(thread, "frontend_queue"))
		return FRONTEND_STAGE;
	if (starts_with(thread, "backend_queue") || starts_with(thread, "bprop_queue"))
		return BACKEND_STAGE;
	return starts_with(thread, "launch_queue") ? LAUNCH_STAGE : 0;
}

bool is_pipeline_spin(const char *function)
{
	return strcmp(function, "mindspore::runtime::AsyncRQueue::WorkerLoop") == 0;
}

bool is_dataset_iterator(const char *file)
{
	return strstr(file, "mindspore/dataset/engine/iterators.py");
}

bool is_consumer_thread(const char *name)
{
	return starts_with(name, "acl_thread") || starts_with(name, "batch_launch_") ||
	       pipeline_stage_of(name);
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
