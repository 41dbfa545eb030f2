#include "tests/sim/torch/npu.h"

#include <err.h>
#include <stdlib.h>

#include "tests/sim/libs/cann.h"
#include "tests/sim/libs/truth.h"
#include "tests/sim/torch/operators.h"

static struct {
	uint32_t stream_count;
	struct stream *streams[MAX_STREAMS];
	struct event events[MAX_STREAMS];
	struct hccl_comm *comm;
} npu;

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
	npu.comm = npu_group(group, ranks, rank);
	task_queue_start();
}

struct graph *npu_graph(uint32_t tasks)
{
	struct graph *graph;

	CHECK(rtModelCreate(&graph, tasks));
	return graph;
}

void npu_launch(struct npu_operator *op, uint32_t stream, uint64_t device_ns)
{
	task_queue_push((struct queued_call){ operator_launch, op, stream_at(stream), device_ns });
}

void npu_compile(struct npu_operator *op, uint64_t cost_ns, bool execute)
{
	task_queue_push((struct queued_call){ operator_compile, op, execute ? stream_at(0) : NULL,
					      cost_ns });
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

struct hccl_comm *npu_group(uint32_t number, uint32_t ranks, uint32_t rank)
{
	struct hccl_comm *comm;

	CHECK(HcclCommInitRootInfo(ranks, &number, rank, &comm));
	return comm;
}

struct collective {
	enum npu_collective which;
	int type;
	struct hccl_comm *comm;
};

static int call_hccl(struct collective call, uint64_t count, struct stream *stream)
{
	switch (call.which) {
	case NPU_ALL_REDUCE:
		return HcclAllReduce(NULL, NULL, count, call.type, 0, call.comm, stream);
	case NPU_REDUCE_SCATTER:
		return HcclReduceScatter(NULL, NULL, count, call.type, 0, call.comm, stream);
	case NPU_ALL_GATHER:
		return HcclAllGather(NULL, NULL, count, call.type, call.comm, stream);
	case NPU_BROADCAST:
		return HcclBroadcast(NULL, count, call.type, 0, call.comm, stream);
	case NPU_REDUCE:
		return HcclReduce(NULL, NULL, count, call.type, 0, 0, call.comm, stream);
	case NPU_ALL_TO_ALL:
		return HcclAlltoAll(NULL, count, call.type, NULL, count, call.type, call.comm,
				    stream);
	case NPU_SEND:
		return HcclSend(NULL, count, call.type, 1, call.comm, stream);
	default:
		return HcclRecv(NULL, count, call.type, 0, call.comm, stream);
	}
}

static void run_collective(const struct queued_call *call)
{
	CHECK(call_hccl(*(struct collective *)call->object, call->amount, call->stream));
	free(call->object);
}

void npu_collective_in(struct hccl_comm *comm, enum npu_collective which, int type, uint32_t stream,
		       uint64_t count)
{
	struct collective *call = session_alloc(sizeof(*call));

	*call = (struct collective){ which, type, comm };
	task_queue_push((struct queued_call){ run_collective, call, stream_at(stream), count });
}

void npu_collective(enum npu_collective which, uint32_t stream, uint64_t device_ns)
{
	npu_collective_in(npu.comm, which, 0, stream, device_ns);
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
