/* BPF ring buffers. The probes never wake the reader, which paces itself by how fast they fill. */
#include <bpf/libbpf.h>
#include <linux/bpf.h>
#include <poll.h>
#include <stdio.h>

#include "user/probes/buffers_kind.h"
#include "user/process/proc_files.h"

#define SHORTEST_WAIT_NS (200 * NS_PER_US)
/* As much as one CPU was ever seen to write. */
#define FASTEST_BYTES_A_MS (100 << 10)

struct ring {
	struct buffers *buffers;
	struct ring_buffer *reader;
	uint64_t last_ns; /* of the latest event */
	size_t bytes; /* in this drain */
};

struct rings {
	struct ring rings[RINGS];
	struct pollfd fds[RINGS];
	uint64_t drained_ns;
	uint64_t wait_ns; /* in which the busiest would get a quarter full */
};

static int read_record(void *context, void *record, size_t size)
{
	struct ring *ring = context;
	struct event event;

	ring->bytes += BPF_RINGBUF_HDR_SZ + size;
	if (size >= sizeof(event)) {
		memcpy(&event, record, sizeof(event));
		ring->last_ns = event.time_ns;
		buffers_deliver(ring->buffers, &event, record, size);
	}
	/* libbpf would go on for as long as the writers keep ahead. */
	return ring->bytes > ring->buffers->layout.bytes_each ? -EAGAIN : 0;
}

static int open_rings(struct buffers *buffers, const struct programs *programs)
{
	struct rings *own = buffers->own = calloc(1, sizeof(*own));

	if (!own)
		return -ENOMEM;
	for (size_t i = 0; i < buffers->layout.count; i++) {
		struct ring *ring = &own->rings[i];
		char name[32];

		snprintf(name, sizeof(name), RING_NAME, i);
		own->fds[i] = (struct pollfd){ programs_map(programs, name), POLLIN, 0 };
		ring->buffers = buffers;
		ring->reader = ring_buffer__new(own->fds[i].fd, read_record, ring, NULL);
		if (!ring->reader)
			return -errno;
	}
	return 0;
}

static void wait_rings(struct buffers *buffers, int timeout_ms)
{
	const struct rings *own = buffers->own;
	/* A burst comes unannounced, and a small ring must not sleep through it. */
	uint64_t burst_ns = buffers->layout.bytes_each / 2 * NS_PER_MS / FASTEST_BYTES_A_MS;
	uint64_t ns = MIN(MIN(own->wait_ns, MAX(burst_ns, NS_PER_MS)), timeout_ms * NS_PER_MS);

	ns = MAX(ns, SHORTEST_WAIT_NS);
	nanosleep(&(struct timespec){ (time_t)(ns / NS_PER_S), (long)(ns % NS_PER_S) }, NULL);
}

static int drain_rings(struct buffers *buffers, uint64_t *complete_ns)
{
	struct rings *own = buffers->own;
	uint64_t now_ns = monotonic_ns();
	size_t most_bytes = 1;

	for (size_t i = 0; i < buffers->layout.count; i++) {
		own->rings[i].bytes = 0;
		ring_buffer__consume(own->rings[i].reader);
	}
	poll(own->fds, buffers->layout.count, 0);
	for (size_t i = 0; i < buffers->layout.count; i++) {
		struct ring *ring = &own->rings[i];

		/* It is not empty, yet gives nothing: its first record is unfinished. */
		if (own->fds[i].revents && ring_buffer__consume(ring->reader) <= 0)
			*complete_ns = MIN(*complete_ns, ring->last_ns);
		most_bytes = MAX(most_bytes, ring->bytes);
	}
	own->wait_ns = MIN(now_ns - own->drained_ns, NS_PER_S) * (buffers->layout.bytes_each / 4) /
		       most_bytes;
	own->drained_ns = now_ns;
	return 0;
}

static void close_rings(struct buffers *buffers)
{
	struct rings *own = buffers->own;

	for (size_t i = 0; own && i < RINGS; i++)
		ring_buffer__free(own->rings[i].reader);
	free(own);
}

const struct buffer_ops ring_buffer_ops = { open_rings, wait_rings, drain_rings, close_rings };
