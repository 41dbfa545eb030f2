#include "tests/sim/torch/operators.h"

#include <dlfcn.h>

#include "tests/sim/driver/procfs.h"
#include "tests/sim/libs/cann.h"
#include "tests/sim/libs/plan.h"
#include "tests/sim/torch/npu.h"

struct npu_operator {
	struct kernel kernel;
	enum npu_route route;
	uint32_t kernels;
	aclnn_operator *generated;
	/* If it is described. The executor is kept, as MindSpore keeps its own. */
	struct op_executor *executor, *wrapper;
	struct launcher *launcher;
	char *type, *function;
	char name[];
};

struct npu_operator *npu_operator(const char *name, const char *kernel, enum task_kind kind,
				  uint32_t sqe_count)
{
	size_t name_size = strlen(name) + 1;
	struct npu_operator *op = session_alloc(sizeof(*op) + name_size);

	if (!sqe_count || sqe_count > MAX_SQES_PER_TASK)
		errx(1, "a task has 1 to %d entries, not %u", MAX_SQES_PER_TASK, sqe_count);
	op->kernel = plan_kernel(name, kernel, kind, sqe_count);
	op->kernels = 1;
	op->route = name[0] ? NPU_ACLNN : NPU_DIRECT;
	memcpy(op->name, name, name_size);
	return op;
}

void npu_set_kernels(struct npu_operator *op, uint32_t count)
{
	op->kernels = count;
}

void npu_route(struct npu_operator *op, enum npu_route route)
{
	void *library;

	op->route = route;
	if (route != NPU_GENERATED)
		return;
	library = dlopen("libcust_opapi.so", RTLD_NOW);
	op->generated = library ? (aclnn_operator *)dlsym(library, op->name) : NULL;
	if (!op->generated)
		errx(1, "%s", dlerror());
}

void npu_describe(struct npu_operator *op, const char *type, const char *function, uint32_t core,
		  uint32_t blocks, uint32_t mix_ratio)
{
	op->executor = executor_new(op->name);
	op->type = strdup(type);
	op->function = strdup(function);
	op->launcher = executor_add(op->executor, op->type, op->function, core);
	op->launcher->blocks = op->kernel.blocks = blocks;
	op->launcher->mix_ratio = mix_ratio;
}

void npu_add_tensor(struct npu_operator *op, bool is_output, uint32_t type, uint32_t format,
		    const int64_t *dims, uint32_t rank)
{
	struct acl_tensor *tensor =
		dims ? aclCreateTensor(dims, rank, type, NULL, 0, format, dims, rank, NULL) : NULL;

	launcher_add(op->launcher, is_output, KIND_TENSOR, tensor);
	aclDestroyTensor(tensor);
}

void npu_add_attribute(struct npu_operator *op, const char *text, const void *number)
{
	launcher_add(op->launcher, SIDE_ATTRIBUTES, text ? KIND_TEXT : KIND_INT, text ?: number);
}

void npu_capture(struct graph *graph, const struct npu_operator *op, uint32_t task, uint32_t end_ns)
{
	struct model *model = session_model();
	struct queue *queue = session_queue(graph->sq_id);

	if (!task)
		queue->first_graph_end =
			atomic_fetch_add(&model->used_graph_ends, queue->graph_tasks) + 1;
	if (queue->first_graph_end + task >= MAX_GRAPH_ENDS)
		errx(1, "a simulated host can capture %d kernels at most", MAX_GRAPH_ENDS);
	model->graph_ends[queue->first_graph_end + task] = end_ns;
	if (op->executor)
		capture_kernel(op->executor, graph->model, STREAM_OF(graph->sq_id), task);
}

static size_t count_of(const struct npu_operator *op, enum side side)
{
	return op->launcher ? op->launcher->lists[side].count : 0;
}

static void execute_aclop(const struct npu_operator *op, struct stream *stream)
{
	__typeof__(aclopCompileAndExecute) *execute =
		op->route == NPU_ACLOP_V2 ? aclopCompileAndExecuteV2 : aclopCompileAndExecute;
	handle descriptions[SIDE_OUTPUTS + 1][MOST_ARGUMENTS];

	for (enum side side = SIDE_INPUTS; side <= SIDE_OUTPUTS; side++) {
		for (size_t i = 0; i < count_of(op, side); i++) {
			const struct acl_tensor *tensor = op->launcher->items[side][i].object;

			descriptions[side][i] =
				aclCreateTensorDesc(tensor->own.type, (int)tensor->view.rank,
						    tensor->view.dims, tensor->view_format);
		}
	}
	CHECK(execute(op->name, (int)count_of(op, SIDE_INPUTS), descriptions[SIDE_INPUTS], NULL,
		      (int)count_of(op, SIDE_OUTPUTS), descriptions[SIDE_OUTPUTS], NULL, NULL, 0, 0,
		      NULL, stream));
	for (enum side side = SIDE_INPUTS; side <= SIDE_OUTPUTS; side++) {
		for (size_t i = 0; i < count_of(op, side); i++)
			aclDestroyTensorDesc(descriptions[side][i]);
	}
}

/* torch_npu says that the storage is flat, and gives the format that goes with the rank. */
static struct acl_tensor *as_torch_passes(const struct acl_tensor *tensor)
{
	static const uint32_t formats[] = { FORMAT_ND, FORMAT_ND, FORMAT_ND, 47, 0, 30 };
	int64_t elements = 1;

	for (uint64_t i = 0; i < tensor->view.rank; i++)
		elements *= tensor->view.dims[i];
	return aclCreateTensor(tensor->view.dims, tensor->view.rank, tensor->own.type, NULL, 0,
			       formats[tensor->view.rank % 6], &elements, 1, NULL);
}

static struct op_executor *plan_generated(const struct npu_operator *op)
{
	struct op_executor *executor = NnopbaseGetExecutor(NULL, op->name + strlen("aclnn"));

	for (enum side side = SIDE_INPUTS; side <= SIDE_OUTPUTS; side++) {
		for (size_t i = 0; i < count_of(op, side); i++) {
			const struct acl_tensor *kept = op->launcher->items[side][i].object;
			struct acl_tensor *tensor = kept ? as_torch_passes(kept) : NULL;

			CHECK((side == SIDE_INPUTS ? NnopbaseAddInput
						   : NnopbaseAddOutput)(executor, tensor, i));
			aclDestroyTensor(tensor);
		}
	}
	return executor;
}

static struct op_executor *executor_of(struct npu_operator *op)
{
	static struct op_executor opaque;

	if (!op->executor || executor_mode() == EXECUTORS_OPAQUE)
		return &opaque;
	if (executor_mode() == EXECUTORS_CACHED && !op->wrapper)
		op->wrapper = cache_entry_wrap(cache_entry_new(op->executor));
	return op->wrapper ?: op->executor;
}

void operator_launch(const struct queued_call *call)
{
	struct npu_operator *op = call->object;

	if (op->route == NPU_ACLNN)
		InitL2Phase2Context(op->name, executor_of(op));
	session_spin(session_dispatch_ns());
	if (op->route == NPU_DIRECT) {
		CHECK(aclrtLaunchKernelWithHostArgs(&op->kernel, op->kernel.blocks, call->stream,
						    NULL, &call->amount));
		return;
	}
	plan_next((struct plan){ &op->kernel, call->amount, 0, op->kernels });
	if (op->route == NPU_ACLNN)
		CHECK(CommonOpExecutorRun(NULL, 0, executor_of(op), call->stream));
	else if (op->route == NPU_GENERATED)
		CHECK(op->generated(NULL, 0, plan_generated(op), call->stream));
	else
		execute_aclop(op, call->stream);
}

void operator_compile(const struct queued_call *call)
{
	const struct npu_operator *op = call->object;

	plan_next((struct plan){ &op->kernel, US, call->amount, 1 });
	if (call->stream)
		execute_aclop(op, call->stream);
	else
		CHECK(aclopCompile(op->name, 0, NULL, 0, NULL, NULL, 0, 0, NULL));
}
