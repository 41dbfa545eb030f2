/* The perf buffers through which the probes' events arrive. */
#pragma once

#include "analysis/support/base.h"
#include "bpf/events.h"

#define DEFAULT_BUFFER_BUDGET (256ULL << 20)

/* Data pages for each CPU: a power of two that keeps all buffers within the budget if any can. */
size_t buffer_pages(uint64_t budget_bytes, size_t cpus, size_t page_size);

struct buffers;

/* `event` is aligned; `data` holds its `data_size` bytes. Returns 0 or -errno. */
typedef int (*buffer_reader)(void *context, const struct event *event, const void *data);

/* Tells its failures. */
int buffers_open(int map, uint64_t budget_bytes, buffer_reader reader, void *context,
		 struct buffers **out);
void buffers_free(struct buffers *buffers); /* accepts NULL */
/* Returns early when a buffer is a quarter full, or on a signal. */
void buffers_wait(struct buffers *buffers, int timeout_ms);
int buffers_drain(struct buffers *buffers);
