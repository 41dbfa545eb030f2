/* Inside libruntime.so: sending tasks to a stream and waiting for them. */
#pragma once

#include "tests/sim/libs/runtime.h"

#pragma GCC visibility push(hidden)

void streams_open_device(uint32_t device);
uint32_t streams_allocate_queue(uint32_t flags);
struct stream *stream_create(bool has_task_slots);
/* Waits for a task slot, and retries while the ring is full. Returns the task's last entry. */
struct task_ref stream_submit(struct stream *stream, struct sqe_fields fields, uint32_t sqe_count,
			      const struct next_task *task);
bool stream_has_finished(const struct stream *stream, uint64_t count);
/* Waits until `count` entries have finished. Returns 0 or HAL_TIMEOUT; -1 is no timeout. */
int stream_wait(struct stream *stream, uint64_t count, int32_t timeout_ms);
int stream_drain(struct stream *stream, int32_t timeout_ms);
int streams_drain_all(int32_t timeout_ms);

#pragma GCC visibility pop
