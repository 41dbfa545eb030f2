#include "tests/sim/driver/ioctl.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>

#define COPY_SETUP_NS (5 * US)
#define PAGE_TABLE_NS (50 * US)
#define ALLOC_BYTES_PER_NS 64
#define UNFIXED_POLL_NS (200 * US)
/* The system's own queues come first, so a job's ids do not start at 0. */
#define FIRST_SQ_ID 2

static int identify(pid_t thread, struct process *process)
{
	char line[256];
	FILE *status;

	snprintf(line, sizeof(line), "/proc/%d/status", thread);
	status = fopen(line, "re");
	if (!status)
		return -ESRCH;
	while (!process->pid && fgets(line, sizeof(line), status)) {
		if (!strncmp(line, "Tgid:", 5))
			process->pid = (int32_t)strtol(line + 5, NULL, 10);
		else
			sscanf(line, "Name: %15[^\n]", process->name);
	}
	fclose(status);
	return process->pid ? 0 : -ESRCH;
}

static int add_process(struct model *model, struct driver_call *call, uint32_t device)
{
	static uint32_t serial;

	if (device >= model->device_count)
		return -ENODEV;
	for (uint32_t id = 1; id <= MAX_PROCESSES; id++) {
		if (model->processes[id].pid)
			continue;
		model->processes[id] = (struct process){ .serial = ++serial, .device = device };
		call->file->process = id;
		return identify(call->thread, &model->processes[id]);
	}
	return -EUSERS;
}

/* This command has no size bits, so no front end can fetch its argument for us. */
static int bind_module(struct model *model, struct driver_call *call)
{
	struct manager_bind bind;
	struct iovec local = { &bind, sizeof(bind) }, remote = { call->user_address, sizeof(bind) };

	if (process_vm_readv(call->thread, &local, 1, &remote, 1, 0) != sizeof(bind))
		return -EFAULT;
	if (!strcmp(bind.module, "TSDRV"))
		return add_process(model, call, bind.host_device);
	call->file->is_memory = !strcmp(bind.module, model->chip == CHIP_950 ? "svm" : "SVM");
	return call->file->is_memory ? 0 : -EINVAL;
}

static int block_until(struct driver_call *call, uint64_t end_ns)
{
	call->resume_ns = end_ns;
	return now_ns() < end_ns ? -EINPROGRESS : 0;
}

static int allocate_queue(struct model *model, struct driver_call *call, struct queue *queues)
{
	struct sqcq_input *input = &call->argument.alloc;
	struct queue queue = { call->file->process, .is_graph = input->flag & SQ_FLAG_GRAPH };
	uint32_t id = FIRST_SQ_ID;

	while (id < MAX_QUEUES && queues[id].process)
		id++;
	if (id == MAX_QUEUES)
		return -ENOSPC;
	if (!queue.is_graph) {
		queue.timeline = model_claim_timeline(model, queue.process);
		if (!queue.timeline)
			return -ENOSPC;
	}
	queues[id] = queue;
	input->sq_id = input->cq_id = id;
	return 0;
}

static int send_task(struct model *model, struct queue *queue, uint32_t count)
{
	uint64_t head = model_head(model, queue->timeline, now_ns());

	if (model->timelines[queue->timeline].tail + count - head >= model->depth) {
		queue->full_count++;
		return -ENOSPC;
	}
	model_commit(model, queue->timeline, count, 0);
	return 0;
}

static int receive_report(struct model *model, struct driver_call *call, const struct queue *queue)
{
	struct task_ref last = { queue->timeline, model->timelines[queue->timeline].tail - 1 };
	uint64_t deadline = call->start_ns + call->argument.recv.timeout_ms * MS;
	uint64_t now = now_ns(), end;

	if (!model_end(model, last, &end))
		end = now + UNFIXED_POLL_NS;
	if (end <= now) {
		call->argument.recv.reported = 1;
		return 0;
	}
	if (deadline <= now)
		return -ETIMEDOUT;
	call->interruptible = true;
	call->resume_ns = end < deadline ? end : deadline;
	return -EINPROGRESS;
}

static int task_ioctl(struct model *model, struct driver_call *call)
{
	uint32_t device = model->processes[call->file->process].device;
	uint32_t id = call->argument.send.sq_id; /* at the same place in each argument */
	struct queue *queues = model->queues[device];

	if (call->command == TRS_SQCQ_ALLOC)
		return allocate_queue(model, call, queues);
	if (id >= MAX_QUEUES || queues[id].process != call->file->process)
		return -EINVAL;
	switch (call->command) {
	case TRS_SQCQ_SEND:
		return send_task(model, &queues[id], call->argument.send.sqe_count);
	case TRS_SQCQ_RECV:
		return receive_report(model, call, &queues[id]);
	case TRS_SQCQ_QUERY:
		call->argument.query.value[0] = model_registers(model, device, id).head;
		return 0;
	default:
		return -ENOTTY;
	}
}

static bool on_device(uint64_t address)
{
	return address >= DEVICE_MEMORY_START && address < DEVICE_MEMORY_END;
}

static uint64_t copy_end(const struct driver_call *call, uint64_t bytes)
{
	return call->start_ns + COPY_SETUP_NS + bytes / COPY_BYTES_PER_NS;
}

static int map_pages(struct driver_call *call, uint64_t bytes)
{
	return block_until(call, call->start_ns + PAGE_TABLE_NS + bytes / ALLOC_BYTES_PER_NS);
}

static int memory_ioctl(struct driver_call *call)
{
	struct svm2_argument *svm2 = &call->argument.svm2;

	switch (call->command) {
	case SVM2_MEMCPY:
		svm2->copy.direction = (on_device(svm2->copy.from) ? COPY_D2H : COPY_H2H) +
				       on_device(svm2->copy.to);
		return block_until(call, copy_end(call, svm2->copy.bytes));
	case SVM3_COPY_SUBMIT:
		call->file->copy_end_ns = copy_end(call, call->argument.svm3_copy.bytes);
		return 0;
	case SVM3_COPY_WAIT:
		return block_until(call, call->file->copy_end_ns);
	case SVM2_ALLOC:
		return map_pages(call, svm2->pages.bytes);
	case SVM3_POPULATE:
		return map_pages(call, call->argument.svm3_pages.bytes);
	case SVM2_FREE:
	case SVM3_DEPOPULATE:
		return map_pages(call, 0);
	default:
		return -ENOTTY;
	}
}

int driver_ioctl(struct model *model, struct driver_call *call)
{
	if (call->file->process)
		return task_ioctl(model, call);
	if (call->file->is_memory)
		return memory_ioctl(call);
	return call->command == MANAGER_BIND ? bind_module(model, call) : -ENOTTY;
}

/* The last rank to leave clears the group for the next job. */
static void leave_group(struct model *model, uint32_t group)
{
	for (uint32_t id = 1; id <= MAX_PROCESSES; id++)
		if (model->processes[id].group == group)
			return;
	for (uint32_t rank = 0; rank < MAX_RANKS; rank++)
		model->groups[group].members[rank].rounds = 0;
}

void driver_release(struct model *model, const struct driver_file *file)
{
	struct process gone = model->processes[file->process];

	if (!file->process)
		return;
	for (uint32_t id = 0; id < MAX_QUEUES; id++)
		if (model->queues[gone.device][id].process == file->process)
			model->queues[gone.device][id].process = 0;
	for (uint32_t id = 1; id <= MAX_TIMELINES; id++)
		if (model->timelines[id].process == file->process)
			model->timelines[id].process = 0;
	model->processes[file->process] = (struct process){ 0 };
	if (gone.group)
		leave_group(model, gone.group);
}
