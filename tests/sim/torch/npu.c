#include "tests/sim/torch/npu.h"

#include <dlfcn.h>
#include <err.h>

#include "tests/sim/libs/cann.h"
#include "tests/sim/libs/plan.h"
#include "tests/sim/libs/truth.h"
#include "tests/sim/torch/task_queue.h"

#define CHECK(call) check(call, #call)

struct npu_operator {
	struct kernel kernel;
	enum npu_route route;
	uint32_t kernels;
	aclnn_operator *generated;
	char name[];
};

static struct {
	uint32_t stream_count;
	struct stream *streams[MAX_STREAMS];
	struct event events[MAX_STREAMS];
	struct hccl_comm *comm;
} npu;

static void check(int result, const char *call)
{
	if (result)
		errx(1, "%s failed with %d", call, result);
}

static struct stream *stream_at(uint32_t index)
{
	if (index >= npu.stream_count)
		errx(1, "stream %u is used, but the job made only %u", index, npu.stream_count);
	return npu.streams[index];
}

void npu_init(uint32_t streams)
{
	uint32_t group = session_setting("NPU_SIM_GROUP", 1);
	uint32_t ranks = session_setting("WORLD_SIZE", 1);
	uint32_t rank = ranks > 1 ? session_setting("RANK", 0) : 0;
	uint32_t flags = session_setting("NPU_SIM_FAST_LAUNCH", 0) ? ACL_STREAM_FAST_LAUNCH : 0;

	CHECK(aclrtSetDevice((int32_t)session_setting("NPU_SIM_LOGICAL_DEVICE", session_device())));
	do {
		struct stream *stream;

		CHECK(aclrtCreateStreamWithConfig(&stream, 0, flags));
		npu.streams[npu.stream_count++] = stream;
	} while (npu.stream_count < streams);
	CHECK(HcclCommInitRootInfo(ranks, &group, rank, &npu.comm));
	task_queue_start();
}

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

struct graph *npu_graph(uint32_t tasks)
{
	struct graph *graph;

	CHECK(rtModelCreate(&graph, tasks));
	return graph;
}

static void execute_aclop(const struct npu_operator *op, struct stream *stream)
{
	__typeof__(aclopCompileAndExecute) *execute =
		op->route == NPU_ACLOP_V2 ? aclopCompileAndExecuteV2 : aclopCompileAndExecute;

	CHECK(execute(op->name, 0, NULL, NULL, 0, NULL, NULL, NULL, 0, 0, NULL, stream));
}

static void run_launch(const struct queued_call *call)
{
	static _Thread_local struct op_executor executor;
	const struct npu_operator *op = call->object;

	if (op->route == NPU_ACLNN)
		InitL2Phase2Context(op->name, &executor);
	session_spin(session_dispatch_ns());
	if (op->route == NPU_DIRECT) {
		CHECK(aclrtLaunchKernelWithHostArgs(&op->kernel, KERNEL_BLOCKS, call->stream, NULL,
						    &call->amount));
		return;
	}
	plan_next((struct plan){ &op->kernel, call->amount, 0, op->kernels });
	if (op->route == NPU_ACLNN) {
		CHECK(CommonOpExecutorRun(NULL, 0, &executor, call->stream));
	} else if (op->route == NPU_GENERATED) {
		executor.type = op->name + strlen("aclnn");
		CHECK(op->generated(NULL, 0, &executor, call->stream));
	} else {
		execute_aclop(op, call->stream);
	}
}

void npu_launch(struct npu_operator *op, uint32_t stream, uint64_t device_ns)
{
	task_queue_push((struct queued_call){ run_launch, op, stream_at(stream), device_ns });
}

static void run_compile(const struct queued_call *call)
{
	const struct npu_operator *op = call->object;

	plan_next((struct plan){ &op->kernel, US, call->amount, 1 });
	if (call->stream)
		execute_aclop(op, call->stream);
	else
		CHECK(aclopCompile(op->name, 0, NULL, 0, NULL, NULL, 0, 0, NULL));
}

void npu_compile(struct npu_operator *op, uint64_t cost_ns, bool execute)
{
	task_queue_push(
		(struct queued_call){ run_compile, op, execute ? stream_at(0) : NULL, cost_ns });
}

static void run_replay(const struct queued_call *call)
{
	struct graph *graph = call->object;

	graph->work.duration_ns = call->amount;
	CHECK(aclmdlRIExecuteAsync(graph, call->stream));
}

void npu_replay(struct graph *graph, uint32_t stream, uint64_t device_ns)
{
	task_queue_push((struct queued_call){ run_replay, graph, stream_at(stream), device_ns });
}

static void run_upload(const struct queued_call *call)
{
	CHECK(aclrtMemcpyAsync(DEVICE_MEMORY_START, call->amount, UNBACKED_HOST_MEMORY,
			       call->amount, COPY_H2D, call->stream));
}

void npu_upload_async(uint32_t stream, uint64_t device_ns)
{
	task_queue_push((struct queued_call){ run_upload, NULL, stream_at(stream),
					      device_ns * COPY_BYTES_PER_NS });
}

static void run_all_reduce(const struct queued_call *call)
{
	CHECK(HcclAllReduce(NULL, NULL, call->amount, 0, 0, npu.comm, call->stream));
}

static void run_reduce_scatter(const struct queued_call *call)
{
	CHECK(HcclReduceScatter(NULL, NULL, call->amount, 0, 0, npu.comm, call->stream));
}

static void run_all_gather(const struct queued_call *call)
{
	CHECK(HcclAllGather(NULL, NULL, call->amount, 0, npu.comm, call->stream));
}

static void run_broadcast(const struct queued_call *call)
{
	CHECK(HcclBroadcast(NULL, call->amount, 0, 0, npu.comm, call->stream));
}

void npu_collective(enum npu_collective which, uint32_t stream, uint64_t device_ns)
{
	static void (*const runners[])(const struct queued_call *) = {
		run_all_reduce,
		run_reduce_scatter,
		run_all_gather,
		run_broadcast,
	};

	task_queue_push((struct queued_call){ runners[which], NULL, stream_at(stream), device_ns });
}

static struct event *event_of(uint32_t stream)
{
	stream_at(stream);
	return &npu.events[stream];
}

static void run_record(const struct queued_call *call)
{
	CHECK(aclrtRecordEvent(call->object, call->stream));
}

void npu_record_event(uint32_t stream)
{
	task_queue_push((struct queued_call){ run_record, event_of(stream), stream_at(stream), 0 });
}

static void run_wait(const struct queued_call *call)
{
	CHECK(aclrtStreamWaitEvent(call->stream, call->object));
}

void npu_wait_event(uint32_t stream, uint32_t other)
{
	task_queue_push((struct queued_call){ run_wait, event_of(other), stream_at(stream), 0 });
}

void npu_sync_stream(uint32_t stream)
{
	task_queue_drain();
	CHECK(aclrtSynchronizeStream(stream_at(stream)));
}

void npu_sync_event(uint32_t stream)
{
	task_queue_drain();
	CHECK(aclrtSynchronizeEvent(event_of(stream)));
}

void npu_sync_device(void)
{
	task_queue_drain();
	CHECK(aclrtSynchronizeDeviceWithTimeout(-1));
}

void npu_download(uint32_t stream, uint64_t device_ns)
{
	uint64_t bytes = device_ns * COPY_BYTES_PER_NS;

	task_queue_drain();
	CHECK(aclrtMemcpyAsync(UNBACKED_HOST_MEMORY, bytes, DEVICE_MEMORY_START, bytes, COPY_D2H,
			       stream_at(stream)));
}

void npu_copy(uint32_t stream, uint64_t bytes, enum copy_kind kind)
{
	uint64_t to =
		kind == COPY_H2D || kind == COPY_D2D ? DEVICE_MEMORY_START : UNBACKED_HOST_MEMORY;
	uint64_t from =
		kind == COPY_D2H || kind == COPY_D2D ? DEVICE_MEMORY_START : UNBACKED_HOST_MEMORY;

	task_queue_drain();
	CHECK(aclrtSynchronizeStreamWithTimeout(stream_at(stream), -1));
	CHECK(aclrtMemcpy(to, bytes, from, bytes, kind));
}

uint64_t npu_malloc(uint64_t bytes)
{
	uint64_t address;

	CHECK(aclrtMalloc(&address, bytes, 0));
	return address;
}

void npu_free(uint64_t address)
{
	CHECK(aclrtFree(address));
}

static void note_step(const struct queued_call *call)
{
	uint64_t now = now_ns();

	(void)call;
	truth_note("step", now, now);
}

void npu_step(void)
{
	/* Waking acl_thread only for this would show the boundary to a profiler. */
	if (task_queue_is_empty())
		note_step(NULL);
	else
		task_queue_push((struct queued_call){ .run = note_step });
}
