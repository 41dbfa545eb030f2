#include "user/cli/messages.h"
#include "user/probes/buffers_kind.h"

int buffers_open(const struct programs *programs, struct event_sink sink, struct buffers **out)
{
	struct buffers *buffers = calloc(1, sizeof(*buffers));
	int err;

	if (!buffers)
		return -ENOMEM;
	buffers->layout = programs_buffers(programs);
	buffers->ops = buffers->layout.kind == BUFFERS_RING ? &ring_buffer_ops : &perf_buffer_ops;
	buffers->sink = sink;
	err = buffers->ops->open(buffers, programs);
	if (err) {
		err = fail("cannot make %zu event buffers of %zu KB: %s; lower --buffer-size or "
			   "raise `ulimit -l`",
			   buffers->layout.count, buffers->layout.bytes_each >> 10, strerror(-err));
		buffers_free(buffers);
		return err;
	}
	*out = buffers;
	return 0;
}

void buffers_free(struct buffers *buffers)
{
	if (buffers)
		buffers->ops->close(buffers);
	free(buffers);
}

void buffers_wait(struct buffers *buffers, int timeout_ms)
{
	buffers->ops->wait(buffers, timeout_ms);
}

int buffers_drain(struct buffers *buffers, uint64_t *complete_ns)
{
	int err = buffers->ops->drain(buffers, complete_ns);

	return buffers->err ? buffers->err : err;
}
