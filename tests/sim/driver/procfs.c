#include "tests/sim/driver/procfs.h"

#include <err.h>
#include <inttypes.h>
#include <stdlib.h>

/* The driver's copies of head and tail lag the hardware's. */
#define CACHE_STRIDE 64
/* Only tasks that ask for it are reported, such as timed events. */
#define TASKS_A_REPORT 20

size_t procfs_queue_text_bytes = 1000;
unsigned procfs_summary_reads;

struct view {
	struct model *model;
	uint32_t device, sq_id;
	FILE *out;
};

static const struct queue *queue_of(const struct view *view)
{
	return &view->model->queues[view->device][view->sq_id];
}

static void write_hardware_info(const struct view *view, struct registers registers)
{
	bool has_stars_registers = view->model->chip == CHIP_950;

	fprintf(view->out, "    hw info: sq status 1 sq head %u ", registers.head);
	if (has_stars_registers)
		fprintf(view->out, "stars head %u ", registers.head);
	fprintf(view->out, "sq tail %u ", registers.tail);
	if (has_stars_registers)
		fprintf(view->out, "stars tail %u ", registers.tail);
	fputs("cq head 0 cq tail 0 \n", view->out);
}

static void write_channel_details(const struct view *view)
{
	struct model *model = view->model;
	const struct queue *queue = queue_of(view);
	struct registers registers = model_registers(model, view->device, view->sq_id);
	bool passes_kernel = model->mode != MODE_UIO_D && !queue->is_graph;
	uint64_t forwarded = passes_kernel ? model_forwarded(model, queue->timeline, now_ns()) : 0;
	uint64_t reports =
		queue->is_graph ? 0 : model->timelines[queue->timeline].tail / TASKS_A_REPORT;

	fprintf(view->out,
		"    chan details:\n"
		"    sq: id(%u),status(1),head(%u),tail(%u),sqe_size(64),sq_depth(%u),"
		"mem_type(0x10001)\n"
		"      stat: tx(%" PRIu64 "),tx_full(%" PRIu64 "),tx_timeout(0)\n"
		"    cq: id(%u),head(0),loop(0),cqe_size(16),cq_depth(1024),mem_type(0x10001)\n"
		"      stat: rx(%" PRIu64 "),rx_empty(%" PRIu64 "),rx_dispatch(%" PRIu64
		"),rx_wakeup(%" PRIu64 "),hw_err(0), rx_in(%" PRIu64 ")\n",
		view->sq_id, passes_kernel ? registers.head / CACHE_STRIDE * CACHE_STRIDE : 0,
		(uint32_t)(forwarded % model->depth), model->depth, forwarded,
		model->mode == MODE_KIO ? queue->full_count : 0, view->sq_id, reports, reports,
		reports, reports, reports);
	write_hardware_info(view, registers);
	fputc('\n', view->out);
}

static void write_stream(const struct view *view)
{
	fprintf(view->out, "    host_pid 0 sq %u cq %u logic_cq %u\n", view->sq_id, view->sq_id,
		view->sq_id);
}

static void write_queue_details(const struct view *view)
{
	const struct model *model = view->model;
	const struct queue *queue = queue_of(view);
	uint64_t sent = queue->is_graph ? 0 : model->timelines[queue->timeline].tail;

	fprintf(view->out, "    mode %s type 0 flag 0 cqid %u stream_id %u chan %u cp_proc exist\n",
		send_mode_names[model->mode], view->sq_id, STREAM_OF(view->sq_id),
		CHANNEL_OF(view->sq_id));
	if (model->mode != MODE_KIO)
		fprintf(view->out,
			"    uio send ok %" PRIu64 " send full %" PRIu64
			" send invalid in kernel 0\n",
			sent, queue->full_count);
	write_channel_details(view);
}

/* The driver formats a queue into a buffer, and prints nothing of a text that does not fit. */
static void write_hw_sq(const struct view *view)
{
	struct view buffered = *view;
	char *text = NULL;
	size_t size;

	buffered.out = open_memstream(&text, &size);
	if (!buffered.out)
		err(1, "open_memstream");
	write_queue_details(&buffered);
	/* The empty line at its end is added afterwards, and so leaves room for the NUL. */
	if (fclose(buffered.out) == 0 && size <= procfs_queue_text_bytes)
		fputs(text, view->out);
	free(text);
}

static void write_hw_cq(const struct view *view)
{
	fprintf(view->out,
		"    chan %u, logic_cqid %u\n"
		"    stat: rx 0 rx_enque 0 drop 0 logic_enque_invalid 0\n",
		CHANNEL_OF(view->sq_id), view->sq_id);
	/* Chips without the STARS scheduler repeat the whole channel here. */
	if (view->model->chip == CHIP_310P)
		write_channel_details(view);
}

static void write_logic_cq(const struct view *view)
{
	fputs("    valid 1 head 0 tail 0 cq_depth 4096 cqe_size 32 thread_bind_irq 0 wakeup_num 0 "
	      "wait_thread_num 0\n"
	      "    enque 0 full_drop 0 wakeup 0 recv_in 0 recv 0 timeout 0 \n\n",
	      view->out);
}

static const struct resource {
	const char *name;
	void (*write)(const struct view *view);
} resources[] = {
	{ "stream", write_stream },
	{ "hw_sq", write_hw_sq },
	{ "hw_cq", write_hw_cq },
	{ "logic_cq", write_logic_cq },
};

static void write_resource(struct view view, uint32_t process, const struct resource *resource)
{
	const struct queue *queues = view.model->queues[view.device];
	uint32_t count = 0;

	for (uint32_t id = 0; id < MAX_QUEUES; id++)
		count += queues[id].process == process;
	if (count)
		fprintf(view.out, "tsid 0 res %s res_num %u\n", resource->name, count);
	for (view.sq_id = 0; view.sq_id < MAX_QUEUES; view.sq_id++) {
		if (queues[view.sq_id].process != process)
			continue;
		fprintf(view.out, "id %u ref 1 status 1 pid %d\n",
			resource->write == write_stream ? STREAM_OF(view.sq_id) : view.sq_id,
			view.model->processes[process].pid);
		resource->write(&view);
	}
}

void procfs_write_summary(struct model *model, uint32_t process, FILE *out)
{
	const struct process *owner = &model->processes[process];

	procfs_summary_reads++;
	fprintf(out, "pid %d(%s) task_id %u devid %u status 0(0:normal, 1:exit) ssid 0\n",
		owner->pid, owner->name, owner->serial, owner->device);
	for (size_t i = 0; i < sizeof(resources) / sizeof(resources[0]); i++)
		write_resource((struct view){ model, owner->device, 0, out }, process,
			       &resources[i]);
}

void procfs_write_queue_list(struct model *model, uint32_t device, FILE *out)
{
	for (uint32_t id = 0; id < MAX_QUEUES; id++) {
		uint32_t process = model->queues[device][id].process;

		if (!process)
			continue;
		fprintf(out, "id %u ref 1 status 1 pid %d\n", id, model->processes[process].pid);
		write_hw_sq(&(struct view){ model, device, id, out });
	}
}

void procfs_write_channel(struct model *model, uint32_t device, uint32_t sq_id, FILE *out)
{
	fprintf(out, "id %u ref 1 flag 0x1f irq 0 type 0 subtype 0\n", CHANNEL_OF(sq_id));
	write_channel_details(&(struct view){ model, device, sq_id, out });
}
