#include "tests/sim/libs/hal.h"
#include "tests/sim/libs/stream.h"

int rtSetDevice(int32_t device)
{
	streams_open_device(device);
	return HAL_OK;
}

int rtStreamCreateWithFlags(struct stream **stream, int32_t priority, uint32_t flags)
{
	(void)priority;
	*stream = stream_create(flags & STREAM_FAST_LAUNCH);
	return HAL_OK;
}

int rtModelCreate(struct graph **graph, uint32_t tasks)
{
	static _Atomic uint32_t models;
	uint32_t most = session_model()->depth - 1;

	*graph = session_alloc(sizeof(**graph));
	(*graph)->model = models++;
	(*graph)->sq_id = (*graph)->work.graph = streams_allocate_queue(SQ_FLAG_GRAPH);
	session_queue((*graph)->sq_id)->graph_tasks = tasks < most ? tasks : most;
	return HAL_OK;
}

static struct task_ref submit(struct stream *stream, enum task_kind kind, struct work work)
{
	return stream_submit(stream, (struct sqe_fields){ .kind = kind }, 1,
			     &(struct next_task){ .work = work });
}

int rtsLaunchKernelWithHostArgs(const struct kernel *kernel, uint32_t blocks, struct stream *stream,
				const void *config, const uint64_t *arguments)
{
	struct sqe_fields fields = { kernel->kind, blocks, .address = kernel->address };
	struct next_task task = { { .duration_ns = *arguments }, kernel->name };

	(void)config;
	stream_submit(stream, fields, kernel->sqe_count, &task);
	return HAL_OK;
}

int rtFftsPlusTaskLaunch(const struct next_task *collective, struct stream *stream)
{
	stream_submit(stream, (struct sqe_fields){ .kind = TASK_COLLECTIVE }, 1, collective);
	return HAL_OK;
}

int rtModelExecute(struct graph *graph, struct stream *stream, uint32_t flags)
{
	(void)flags;
	submit(stream, TASK_GRAPH_START, (struct work){ 0 });
	if (graph->on_execute)
		graph->on_execute(graph, stream);
	else
		session_queue(graph->sq_id)->timeline = stream->timeline;
	submit(stream, TASK_NOTIFY_WAIT, graph->work);
	return HAL_OK;
}

int rtEventRecord(struct event *event, struct stream *stream)
{
	*event = (struct event){ stream, submit(stream, TASK_EVENT_RECORD, (struct work){ 0 }) };
	return HAL_OK;
}

int rtStreamWaitEvent(struct stream *stream, const struct event *event)
{
	submit(stream, TASK_EVENT_WAIT, (struct work){ .after = event->task });
	return HAL_OK;
}

int rtMalloc(uint64_t *address, uint64_t bytes, uint32_t type, uint16_t module)
{
	return halMemAlloc(address, bytes, (uint64_t)module << 56 | type);
}

int rtFree(uint64_t address)
{
	return halMemFree(address);
}

int rtMemcpy(uint64_t to, uint64_t room, uint64_t from, uint64_t bytes, enum copy_kind kind)
{
	if (kind >= COPY_UNSET)
		return HAL_INVALID;
	return drvMemcpy(to, room, from, bytes) ? HAL_INVALID : HAL_OK;
}

int rtMemcpyAsync(uint64_t to, uint64_t room, uint64_t from, uint64_t bytes, enum copy_kind kind,
		  struct stream *stream)
{
	struct task_ref task;

	if (!to || !from || bytes > room)
		return HAL_INVALID;
	task = submit(stream, TASK_COPY, (struct work){ .duration_ns = bytes / COPY_BYTES_PER_NS });
	if (kind == COPY_D2H && to == UNBACKED_HOST_MEMORY)
		return stream_wait(stream, task.index + 1, -1);
	return HAL_OK;
}

int rtStreamQuery(struct stream *stream)
{
	uint64_t tail = session_model()->timelines[stream->timeline].tail;

	return stream_has_finished(stream, tail) ? HAL_OK : HAL_TIMEOUT;
}

int rtEventQuery(const struct event *event)
{
	if (!event->stream || stream_has_finished(event->stream, event->task.index + 1))
		return HAL_OK;
	return HAL_TIMEOUT;
}

/* Each plain form compiles to a tail jump into its WithTimeout form, and has no return. */

int rtStreamSynchronizeWithTimeout(struct stream *stream, int32_t timeout_ms)
{
	return stream_drain(stream, timeout_ms) ? HAL_TIMEOUT : HAL_OK;
}

int rtStreamSynchronize(struct stream *stream)
{
	return rtStreamSynchronizeWithTimeout(stream, -1);
}

int rtEventSynchronizeWithTimeout(const struct event *event, int32_t timeout_ms)
{
	if (!event->stream)
		return HAL_OK;
	return stream_wait(event->stream, event->task.index + 1, timeout_ms) ? HAL_TIMEOUT : HAL_OK;
}

int rtEventSynchronize(const struct event *event)
{
	return rtEventSynchronizeWithTimeout(event, -1);
}

int rtDeviceSynchronizeWithTimeout(int32_t timeout_ms)
{
	return streams_drain_all(timeout_ms) ? HAL_TIMEOUT : HAL_OK;
}

int rtDeviceSynchronize(void)
{
	return rtDeviceSynchronizeWithTimeout(-1);
}
