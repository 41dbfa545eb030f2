/* Where a stream of events goes. */
#pragma once

#include "bpf/events.h"

struct event_sink {
	/* Events come in time order. `data` holds only during the call. Returns 0 or -errno. */
	int (*take)(void *context, const struct event *event, const void *data);
	void *context;
};

static inline int sink_take(struct event_sink sink, const struct event *event, const void *data)
{
	return sink.take(sink.context, event, data);
}
