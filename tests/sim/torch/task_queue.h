/* torch_npu's task queue, at the level that $TASK_QUEUE_ENABLE names. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

struct queued_call {
	void (*run)(const struct queued_call *call);
	void *object;
	struct stream *stream;
	uint64_t amount;
};

void task_queue_start(void);
/* Hands the call to acl_thread, or makes it at once at level 0. */
void task_queue_push(struct queued_call call);
void task_queue_drain(void);
bool task_queue_is_empty(void);

#pragma GCC visibility pop
