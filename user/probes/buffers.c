#include "user/probes/buffers.h"

#include <bpf/libbpf.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "user/cli/messages.h"

/* Some 100 ms of one thread at a million events a second. */
#define MOST_BYTES_A_CPU (8U << 20)

struct buffers {
	struct perf_buffer *perf;
	buffer_reader reader;
	void *context;
	int err;
};

struct raw_sample {
	struct perf_event_header header;
	uint32_t size;
	char bytes[];
};

size_t buffer_pages(uint64_t budget_bytes, size_t cpus, size_t page_size)
{
	size_t pages = 1;

	/* Each buffer has one more page, for its header. */
	while ((2 * pages + 1) * page_size * cpus <= budget_bytes &&
	       2 * pages * page_size <= MOST_BYTES_A_CPU)
		pages *= 2;
	return pages;
}

/* The probes count their losses themselves, so the kernel's records of them are passed over. */
static enum bpf_perf_event_ret read_record(void *context, int cpu, struct perf_event_header *header)
{
	const struct raw_sample *sample = (const struct raw_sample *)header;
	struct buffers *buffers = context;
	struct event event;

	if (header->type != PERF_RECORD_SAMPLE || sample->size < sizeof(event) || buffers->err)
		return LIBBPF_PERF_EVENT_CONT;
	memcpy(&event, sample->bytes, sizeof(event));
	event.cpu = cpu;
	event.data_size = MIN(event.data_size, sample->size - sizeof(event));
	buffers->err = buffers->reader(buffers->context, &event, sample->bytes + sizeof(event));
	return LIBBPF_PERF_EVENT_CONT;
}

int buffers_open(int map, uint64_t budget_bytes, buffer_reader reader, void *context,
		 struct buffers **out)
{
	size_t page_size = sysconf(_SC_PAGESIZE);
	size_t pages = buffer_pages(budget_bytes, MAX(libbpf_num_possible_cpus(), 1), page_size);
	struct buffers *buffers = calloc(1, sizeof(*buffers));
	struct perf_event_attr attributes = {
		.size = sizeof(attributes),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_BPF_OUTPUT,
		.sample_type = PERF_SAMPLE_RAW,
		.sample_period = 1,
		/* Waking the reader for each event would cost the job more than the probe does. */
		.watermark = 1,
		.wakeup_watermark = pages * page_size / 4,
	};

	if (!buffers)
		return -ENOMEM;
	*buffers = (struct buffers){ .reader = reader, .context = context };
	buffers->perf = perf_buffer__new_raw(map, pages, &attributes, read_record, buffers, NULL);
	if (!buffers->perf) {
		int err = fail("cannot make event buffers of %zu KB for each CPU: %s; lower "
			       "--buffer-size or raise `ulimit -l`",
			       pages * page_size >> 10, strerror(errno));

		free(buffers);
		return err;
	}
	*out = buffers;
	return 0;
}

void buffers_free(struct buffers *buffers)
{
	if (buffers)
		perf_buffer__free(buffers->perf);
	free(buffers);
}

void buffers_wait(struct buffers *buffers, int timeout_ms)
{
	struct epoll_event ready[16];

	epoll_wait(perf_buffer__epoll_fd(buffers->perf), ready, ARRAY_SIZE(ready), timeout_ms);
}

int buffers_drain(struct buffers *buffers)
{
	int err = perf_buffer__consume(buffers->perf);

	return buffers->err ? buffers->err : MIN(err, 0);
}
