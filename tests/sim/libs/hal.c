#include "tests/sim/libs/hal.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "tests/sim/libs/session.h"
#include "tests/sim/libs/truth.h"

#ifdef HIDE_SEND_SYMBOLS
#define SEND_ENTRY static
#else
#define SEND_ENTRY
#endif

static struct ring {
	struct queue *queue;
	uint8_t (*entries)[SQE_BYTES];
	uint64_t cached_head;
} rings[MAX_QUEUES];

static struct model *model;
static int task_fd, memory_fd;
static uint32_t logical_device;

static int call_driver(int fd, uint32_t command, void *argument)
{
	if (!TEMP_FAILURE_RETRY(ioctl(fd, command, argument)))
		return HAL_OK;
	if (errno == ETIMEDOUT)
		return HAL_TIMEOUT;
	return errno == ENOSPC ? HAL_NO_RESOURCES : HAL_INVALID;
}

static int open_module(const char *module)
{
	struct manager_bind bind = { .device = (int32_t)logical_device,
				     .host_device = session_device() };
	char path[PATH_MAX];
	int fd;

	snprintf(path, sizeof(path), "%s/driver/dev/davinci_manager", session_folder());
	snprintf(bind.module, sizeof(bind.module), "%s", module);
	fd = open(path, O_RDWR | O_CLOEXEC);
	if (fd < 0 || call_driver(fd, MANAGER_BIND, &bind))
		err(1, "cannot open device %u through %s", bind.host_device, path);
	return fd;
}

int halDeviceOpen(uint32_t device)
{
	model = session_model();
	logical_device = device;
	task_fd = open_module("TSDRV");
	memory_fd = open_module(model->chip == CHIP_950 ? "svm" : "SVM");
	return HAL_OK;
}

int halSqCqAllocate(uint32_t device, struct sqcq_input *input, struct sqcq_output *output)
{
	int result = call_driver(task_fd, TRS_SQCQ_ALLOC, input);
	struct ring *ring;

	(void)device;
	if (result)
		return result;
	*output = (struct sqcq_output){ input->sq_id, input->cq_id };
	ring = &rings[input->sq_id];
	ring->queue = session_queue(input->sq_id);
	if (!ring->queue->is_graph)
		ring->entries = session_alloc((size_t)model->depth * SQE_BYTES);
	if (model->mode == MODE_UIO_T)
		ring->queue->forward_delay_ns = session_setting("NPU_SIM_FORWARDER_US", 0) * US;
	return HAL_OK;
}

static uint64_t tail_of(const struct ring *ring)
{
	return model->timelines[ring->queue->timeline].tail;
}

/* Reads the hardware's head only when the ring looks full. */
static bool has_room(struct ring *ring, uint32_t count)
{
	if (tail_of(ring) + count - ring->cached_head < model->depth)
		return true;
	ring->cached_head = model_head(model, ring->queue->timeline, now_ns());
	if (tail_of(ring) + count - ring->cached_head < model->depth)
		return true;
	ring->queue->full_count++;
	truth_full_ring();
	return false;
}

static int hand_to_device(const struct ring *ring, struct task_send *send)
{
	struct task_ref task = { ring->queue->timeline, tail_of(ring) };
	uint64_t sent_ns = now_ns();
	int result = HAL_OK;

	model_stage(model, task.timeline, &session_next_task.work, send->sqe_count);
	if (model->mode == MODE_KIO)
		result = call_driver(task_fd, TRS_SQCQ_SEND, send);
	else
		model_commit(model, task.timeline, send->sqe_count, ring->queue->forward_delay_ns);
	if (result == HAL_NO_RESOURCES)
		truth_full_ring();
	if (result)
		return result;
	send->pos = task.index % model->depth;
	truth_submission(task, send->sq_id, session_next_task.name, sent_ns);
	return HAL_OK;
}

SEND_ENTRY int halSqTaskSend(uint32_t device, struct task_send *send)
{
	struct ring *ring = &rings[send->sq_id];

	if (device != logical_device)
		return HAL_INVALID;
	if (model->mode != MODE_KIO) {
		if (!has_room(ring, send->sqe_count))
			return HAL_NO_RESOURCES;
		for (size_t i = 0; i < send->sqe_count; i++)
			memcpy(ring->entries[(tail_of(ring) + i) % model->depth],
			       send->sqes + i * SQE_BYTES, SQE_BYTES);
	}
	return hand_to_device(ring, send);
}

int halSqMemGet(uint32_t device, const struct sq_mem_input *input, struct sq_mem_output *output)
{
	struct ring *ring = &rings[input->sq_id];

	if (device != logical_device)
		return HAL_INVALID;
	if (!has_room(ring, input->command_count))
		return HAL_NO_COMMAND_SLOT;
	output->command_count = input->command_count;
	output->pos = tail_of(ring) % model->depth;
	output->command = ring->entries[output->pos];
	return HAL_OK;
}

SEND_ENTRY int halSqMsgSend(uint32_t device, const struct sq_message *message)
{
	const struct ring *ring = &rings[message->sq_id];
	struct task_send send = { .sq_id = message->sq_id,
				  .sqes = ring->entries[tail_of(ring) % model->depth],
				  .sqe_count = message->command_count };

	return device == logical_device ? hand_to_device(ring, &send) : HAL_INVALID;
}

const struct hal_senders hal_senders = { halSqTaskSend, halSqMsgSend };

int halSqCqQuery(uint32_t device, struct sqcq_query *query)
{
	if (device != logical_device || query->property != SQ_PROPERTY_HEAD)
		return HAL_INVALID;
	if (model->mode == MODE_KIO)
		return call_driver(task_fd, TRS_SQCQ_QUERY, query);
	query->value[0] = model_registers(model, session_device(), query->sq_id).head;
	return HAL_OK;
}

int halCqReportRecv(uint32_t device, struct report_recv *recv)
{
	return device == logical_device ? call_driver(task_fd, TRS_SQCQ_RECV, recv) : HAL_INVALID;
}

static struct svm2_argument svm2_argument(void)
{
	return (struct svm2_argument){ logical_device, session_device(), .largest = { 0 } };
}

static int change_pages(uint32_t v2_command, uint32_t v3_command, uint64_t address, uint64_t bytes)
{
	struct svm3_pages v3 = { .address = address, .bytes = bytes };
	struct svm2_argument v2 = svm2_argument();

	if (model->chip == CHIP_950)
		return call_driver(memory_fd, v3_command, &v3);
	v2.pages.address = address;
	v2.pages.bytes = bytes;
	return call_driver(memory_fd, v2_command, &v2);
}

int halMemAlloc(uint64_t *address, uint64_t bytes, uint64_t flags)
{
	static _Atomic uint64_t allocated;

	(void)flags;
	*address = DEVICE_MEMORY_START +
		   atomic_fetch_add(&allocated, bytes) % (DEVICE_MEMORY_END - DEVICE_MEMORY_START);
	return change_pages(SVM2_ALLOC, SVM3_POPULATE, *address, bytes);
}

int halMemFree(uint64_t address)
{
	return change_pages(SVM2_FREE, SVM3_DEPOPULATE, address, 0);
}

int drvMemcpy(uint64_t to, size_t room, uint64_t from, size_t bytes)
{
	struct svm3_copy v3 = { .from = from, .to = to, .bytes = bytes };
	struct svm2_argument v2 = svm2_argument();
	int result;

	if (bytes > room)
		return HAL_INVALID;
	if (model->chip == CHIP_950) {
		result = call_driver(memory_fd, SVM3_COPY_SUBMIT, &v3);
		return result ? result : call_driver(memory_fd, SVM3_COPY_WAIT, &v3);
	}
	v2.copy.to = to;
	v2.copy.from = from;
	v2.copy.bytes = bytes;
	v2.copy.direction = COPY_UNSET;
	return call_driver(memory_fd, SVM2_MEMCPY, &v2);
}
