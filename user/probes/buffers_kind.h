/* What each kind of buffer provides to buffers.c. */
#pragma once

#include "user/probes/buffers.h"

struct buffers {
	const struct buffer_ops *ops;
	struct buffer_layout layout;
	struct event_sink sink;
	int err; /* the sink's first */
	void *own;
};

struct buffer_ops {
	int (*open)(struct buffers *buffers, const struct programs *programs);
	void (*wait)(struct buffers *buffers, int timeout_ms);
	int (*drain)(struct buffers *buffers, uint64_t *complete_ns);
	void (*close)(struct buffers *buffers); /* also after `open` has failed */
};

extern const struct buffer_ops perf_buffer_ops, ring_buffer_ops;

/* `event` is the aligned head of `record`, and may be changed. */
static inline void buffers_deliver(struct buffers *buffers, struct event *event, const char *record,
				   size_t size)
{
	event->data_size = MIN(event->data_size, size - sizeof(*event));
	if (!buffers->err)
		buffers->err = sink_take(buffers->sink, event, record + sizeof(*event));
}
