/* A perf buffer for each CPU, which every kernel has. */
#include <bpf/libbpf.h>
#include <linux/perf_event.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "user/probes/buffers_kind.h"
#include "user/probes/stack_copies.h"

struct perf_buffers {
	struct perf_buffer *reader;
	struct stack_copies copies;
};

struct raw_sample {
	struct perf_event_header header;
	uint32_t size;
	char bytes[];
};

/* After the raw part come the copy's size, its bytes, and how many of those could be read. */
static void deliver_with_stack(struct buffers *buffers, const struct raw_sample *sample,
			       struct event *event)
{
	const char *start = sample->bytes + sample->size;
	const char *end = (const char *)sample + sample->header.size - sizeof(uint64_t);
	struct stack_copy copy = { .bytes = start + sizeof(uint64_t) };
	struct perf_buffers *own = buffers->own;
	const void *data;
	uint64_t size;

	memcpy(&copy.reference, sample->bytes + sizeof(*event), sizeof(copy.reference));
	memcpy(&size, end, sizeof(size));
	copy.size = end > copy.bytes ? MIN(size, (size_t)(end - copy.bytes)) : 0;
	if (!buffers->err && stack_copy_complete(&own->copies, &copy, event, &data))
		buffers->err = sink_take(buffers->sink, event, data);
}

/* The probes count their losses themselves, so the kernel's records of them are passed over. */
static enum bpf_perf_event_ret read_record(void *buffers, int cpu, struct perf_event_header *header)
{
	const struct raw_sample *sample = (const struct raw_sample *)header;
	struct event event;

	if (header->type != PERF_RECORD_SAMPLE || sample->size < sizeof(event))
		return LIBBPF_PERF_EVENT_CONT;
	memcpy(&event, sample->bytes, sizeof(event));
	event.cpu = cpu;
	if (header->size > sizeof(*sample) + sample->size)
		deliver_with_stack(buffers, sample, &event);
	else
		buffers_deliver(buffers, &event, sample->bytes, sample->size);
	return LIBBPF_PERF_EVENT_CONT;
}

static int open_perf(struct buffers *buffers, const struct programs *programs)
{
	struct perf_event_attr attributes = {
		.size = sizeof(attributes),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_BPF_OUTPUT,
		.sample_type = PERF_SAMPLE_RAW,
		.sample_period = 1,
		/* Waking the reader for each event would cost the job more than the probe does. */
		.watermark = 1,
		.wakeup_watermark = buffers->layout.bytes_each / 4,
	};
	struct perf_buffers *own = buffers->own = calloc(1, sizeof(*own));

	if (!own)
		return -ENOMEM;
	own->reader = perf_buffer__new_raw(programs_map(programs, "events"),
					   buffers->layout.bytes_each / sysconf(_SC_PAGESIZE),
					   &attributes, read_record, buffers, NULL);
	if (!own->reader)
		return -errno;
	return programs_read_user_memory(programs)
		       ? 0
		       : stack_copies_open(&own->copies, programs, own->reader);
}

static void wait_perf(struct buffers *buffers, int timeout_ms)
{
	const struct perf_buffers *own = buffers->own;
	struct epoll_event ready[16];

	epoll_wait(perf_buffer__epoll_fd(own->reader), ready, ARRAY_SIZE(ready), timeout_ms);
}

/* A write is never preempted, so nothing is held up. */
static int drain_perf(struct buffers *buffers, uint64_t *complete_ns) // NOLINT(*-non-const-*)
{
	const struct perf_buffers *own = buffers->own;
	int err = perf_buffer__consume(own->reader);

	(void)complete_ns;
	return MIN(err, 0);
}

static void close_perf(struct buffers *buffers)
{
	struct perf_buffers *own = buffers->own;

	if (!own)
		return;
	stack_copies_close(&own->copies);
	perf_buffer__free(own->reader);
	free(own);
}

const struct buffer_ops perf_buffer_ops = { open_perf, wait_perf, drain_perf, close_perf };
