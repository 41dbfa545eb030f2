/* A perf buffer for each CPU, which every kernel has. */
#include <bpf/libbpf.h>
#include <linux/perf_event.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "user/probes/buffers_kind.h"

struct raw_sample {
	struct perf_event_header header;
	uint32_t size;
	char bytes[];
};

/* The probes count their losses themselves, so the kernel's records of them are passed over. */
static enum bpf_perf_event_ret read_record(void *buffers, int cpu, struct perf_event_header *header)
{
	const struct raw_sample *sample = (const struct raw_sample *)header;
	struct event event;

	if (header->type == PERF_RECORD_SAMPLE && sample->size >= sizeof(event)) {
		memcpy(&event, sample->bytes, sizeof(event));
		event.cpu = cpu;
		buffers_deliver(buffers, &event, sample->bytes, sample->size);
	}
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

	buffers->own = perf_buffer__new_raw(programs_map(programs, "events"),
					    buffers->layout.bytes_each / sysconf(_SC_PAGESIZE),
					    &attributes, read_record, buffers, NULL);
	return buffers->own ? 0 : -errno;
}

static void wait_perf(struct buffers *buffers, int timeout_ms)
{
	struct epoll_event ready[16];

	epoll_wait(perf_buffer__epoll_fd(buffers->own), ready, ARRAY_SIZE(ready), timeout_ms);
}

/* A write is never preempted, so nothing is held up. */
static int drain_perf(struct buffers *buffers, uint64_t *complete_ns) // NOLINT(*-non-const-*)
{
	int err = perf_buffer__consume(buffers->own);

	(void)complete_ns;
	return MIN(err, 0);
}

static void close_perf(struct buffers *buffers)
{
	perf_buffer__free(buffers->own);
}

const struct buffer_ops perf_buffer_ops = { open_perf, wait_perf, drain_perf, close_perf };
