#include "user/probes/stack_copies.h"

#include <bpf/bpf.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static int open_event(struct stack_copies *copies, int map, int buffer, int cpu, unsigned size)
{
	struct perf_event_attr attributes = {
		.size = sizeof(attributes),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_BPF_OUTPUT,
		.sample_type = PERF_SAMPLE_RAW | PERF_SAMPLE_STACK_USER,
		.sample_period = 1,
		.sample_stack_user = SMALLEST_STACK_COPY << size,
		.watermark = 1,
	};
	int fd = (int)syscall(SYS_perf_event_open, &attributes, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);

	if (fd < 0)
		return -errno;
	if (VEC_PUSH(copies->events, fd)) {
		close(fd);
		return -ENOMEM;
	}
	if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, buffer))
		return -errno;
	return bpf_map_update_elem(map, &(uint32_t){ cpu * STACK_COPY_SIZES + size }, &fd, BPF_ANY);
}

int stack_copies_open(struct stack_copies *copies, const struct programs *programs,
		      struct perf_buffer *buffers)
{
	int map = programs_map(programs, "stack_copies"), cpus = libbpf_num_possible_cpus();
	size_t buffer = 0;
	int err = 0;

	copies->extents_map = programs_map(programs, "send_extents");
	/* libbpf has made a buffer for each CPU that is online, in order. */
	for (int cpu = 0; cpu < cpus && (!err || err == -ENODEV); cpu++) {
		err = 0;
		for (unsigned size = 0; !err && size < STACK_COPY_SIZES; size++)
			err = open_event(copies, map, perf_buffer__buffer_fd(buffers, buffer), cpu,
					 size);
		buffer += !err;
	}
	return err == -ENODEV ? 0 : err;
}

void stack_copies_close(struct stack_copies *copies)
{
	VEC_FOR(fd, copies->events)
		close(*fd);
	VEC_FREE(copies->events);
}

/* How many bytes from `address` on the copy has. */
static size_t bytes_at(const struct stack_copy *copy, uint64_t address, const char **bytes)
{
	uint64_t depth = address - copy->reference.stack_pointer;

	*bytes = copy->bytes + MIN(depth, copy->size);
	return copy->size - MIN(depth, copy->size);
}

static bool copy_out(const struct stack_copy *copy, uint64_t address, void *out, size_t size)
{
	const char *bytes;

	if (bytes_at(copy, address, &bytes) < size)
		return false;
	memcpy(out, bytes, size);
	return true;
}

/* Later sends from the same place need copy no more than this. */
static void learn_extent(struct stack_copies *copies, const struct stack_copy *copy,
			 uint64_t task_at)
{
	const struct stack_reference *reference = &copy->reference;
	uint32_t site = send_site(reference->address - reference->stack_pointer);
	uint32_t extent = sizeof(struct task_send_info);

	if (task_at > reference->address && task_at - reference->stack_pointer < LARGEST_STACK_COPY)
		extent = task_at - reference->address + sizeof(struct task_bytes);
	if (extent <= copies->extents[site])
		return;
	copies->extents[site] = extent;
	bpf_map_update_elem(copies->extents_map, &site, &extent, BPF_ANY);
}

static bool complete_send(struct stack_copies *copies, const struct stack_copy *copy,
			  struct event *event)
{
	struct task_bytes task = { .header = TASK_HEADER_UNREAD };
	struct task_send_info info = { 0 };
	struct message_info message;

	if (event->send.route != ROUTE_MESSAGE_SEND) {
		if (!copy_out(copy, copy->reference.address, &info, sizeof(info)))
			return false;
	} else if (copy_out(copy, copy->reference.address, &message, sizeof(message))) {
		/* Its command is in the ring, which only the job can read. */
		info = (struct task_send_info){ message.type, .queue = message.queue,
						.count = message.count };
	} else {
		return false;
	}
	learn_extent(copies, copy, info.tasks);
	copy_out(copy, info.tasks, &task, sizeof(task));
	send_take_task(event, &task);
	event->send.queue = info.queue;
	event->send.entries = info.count;
	return info.type == NORMAL_QUEUE;
}

bool stack_copy_complete(struct stack_copies *copies, const struct stack_copy *copy,
			 struct event *event, const void **data)
{
	const char *bytes;
	size_t size = bytes_at(copy, copy->reference.address, &bytes);

	*data = bytes;
	event->data_size = MIN(event->data_size, size);
	if (event->kind == EVENT_SEND)
		return complete_send(copies, copy, event);
	if (event->kind == EVENT_OPERATOR_CALL && event->operator_call.moment == OPERATOR_GENERATED)
		copy_out(copy, copy->reference.address, &event->operator_call.caller,
			 sizeof(event->operator_call.caller));
	return true;
}
